import ipaddress
import os
import sys
from functools import partialmethod
from inspect import signature
from pathlib import Path

import pytest
import structlog
from hypothesis import settings
from typer.testing import CliRunner, Result

from tests.startup import sitecustomize
from turnout._runtime import log

pytest_plugins = ["tests.databases"]

os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TRACING_ENABLED="false",
    CREWAI_TESTING="true",
    OTEL_SDK_DISABLED="true",
    DEEPEVAL_TELEMETRY_OPT_OUT="1",
    DEEPEVAL_DISABLE_DOTENV="1",
    DEEPEVAL_FILE_SYSTEM="READ_ONLY",
    PYTHON_DOTENV_DISABLED="1",
    HF_HUB_OFFLINE="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    AWS_EC2_METADATA_DISABLED="true",
)
sys.modules["transformers"] = None  # the same tests, and no model, where the extra `judge` is installed
OURS = ("MIGRATE_", "TURNOUT_", "ASSISTANT_", "DEBT_", "GATEWAY_")
PROVIDERS = (
    "ASAAS_",
    "WHATSAPP_",
    "ERP_",
    "PROMETHEUS_",
    "LANGSMITH_",
    "LANGCHAIN_",
    "OPENAI_",
    "ANTHROPIC_",
)
for name in [name for name in os.environ if name.upper().startswith(OURS + PROVIDERS)]:
    del os.environ[name]

os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")])
)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

if "mix_stderr" in signature(CliRunner).parameters:  # click before 8.2, as in `make test-oldest`
    CliRunner.__init__ = partialmethod(CliRunner.__init__, mix_stderr=False)
    Result.output = property(lambda result: result.stdout + result.stderr)

# They start first, or one would keep a worker busy after the others had finished. The campaign leads, since a
# process has one fork server, and the campaign needs its own imports in it.
SLOW = [
    "test_chaos",
    "test_serve",
    "test_crashes",
    "test_gate",
    "test_checkout_faults",
    "test_runtime_flags",
    "test_page",
    "test_docs",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup` a file stays on one worker, and so do all tests of the shared gateway."""
    for item in items:
        group = "shared" if "shared" in item.fixturenames else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: SLOW.index(item.path.stem) if item.path.stem in SLOW else len(SLOW))


reached = []


def keep_to_loopback(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    try:
        local = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = False
    if not local:
        reached.append(host)
        raise OSError(f"Tests stay on loopback, and {host} is beyond it.")


sys.addaudithook(keep_to_loopback)


@pytest.fixture(autouse=True)
def nothing_reached_beyond_loopback():
    """Telemetry swallows its errors, so refusing the connection is not enough to fail the test."""
    yield
    hosts, reached[:] = list(reached), []
    assert not hosts


@pytest.fixture(autouse=True)
def logging_as_a_new_process_has_it():
    yield
    structlog.reset_defaults()
    log._warned.clear()
