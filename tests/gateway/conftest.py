import uuid

import pytest

from tests.gateway.folders import ECHO, FINDS_TESTS, add_agent, shipped_copy
from tests.gateway.running import Server


@pytest.fixture
def serve(tmp_path):
    """Starts a real `agent-gateway serve`. A test's servers share a folder, and so the default store."""
    servers = []

    def start(env=None, config=None, workers=1):
        servers.append(Server(tmp_path, env, config, workers))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="package")  # an idle gateway polls, so it ends with these tests
def shared(tmp_path_factory):
    """The shipped agents, a fourth of YAML alone and a plain dispatcher. Give each test its own session."""
    folder = tmp_path_factory.mktemp("gateway")
    config = shipped_copy(folder)
    add_agent(
        config, "escola", "Você é a secretaria da Escola Girassol.", ["VLOOP"], [("groundedness", 0.25)]
    )
    add_agent(config, "echo", **ECHO)
    with Server(folder, FINDS_TESTS, config) as server:
        yield server


@pytest.fixture
def session():
    return "s" + uuid.uuid4().hex
