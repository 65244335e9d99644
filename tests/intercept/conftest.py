import pytest

from tests.intercept.services import Provider
from tests.library.conftest import flag_on, send
from tests.library.support import FLAG

__all__ = ["flag_on", "send"]


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def in_shadow(monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")
