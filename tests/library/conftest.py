import pytest

from tests.library.support import FLAG, send_async, send_sync


@pytest.fixture(params=[send_sync, send_async], ids=["sync", "async"])
def send(request):
    return request.param


@pytest.fixture
def flag_on(monkeypatch):
    monkeypatch.setenv(FLAG, "true")
