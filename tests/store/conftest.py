import pytest

from tests.library.conftest import flag_on, send
from tests.library.support import dispatcher

__all__ = ["flag_on", "send"]


@pytest.fixture
def worker(store_url):
    """Builds dispatchers on one store, as separate workers would, and closes them afterwards."""
    built = []

    def build(*nodes, **options):
        built.append(dispatcher(*nodes, store=store_url, **options))
        return built[-1]

    yield build
    for each in built:
        each.close()
