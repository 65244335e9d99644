"""Sentry and OpenTelemetry patch the same clients and threads. Each must work, whichever came first."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

# OpenTelemetry's instrumentors cannot be installed beside the pinned packages. CrewAI 1.14.4 allows them.
TRACER = "opentelemetry" if find_spec("opentelemetry.instrumentation") else "sentry"
NOT_INSTRUMENTED = {"opentelemetry": {"httpx2", "httpx2 async"}, "sentry": set()}


@pytest.mark.crewai_versions
@pytest.mark.parametrize("order", [(TRACER, "turnout"), ("turnout", TRACER)], ids=" then ".join)
def test_a_shadow_run_sends_its_traces_and_no_write(order):
    command = [sys.executable, "-m", "tests.intercept.beside_tracers", *order]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    assert seen["differences"] == {way: [[], ["unmarked"]] for way in seen["differences"]}
    assert seen["writes"] == 2 * len(seen["differences"]) > 0
    assert set(seen["untraced"]) <= NOT_INSTRUMENTED[TRACER]
    assert seen["every run reported"]


WRAPPED_BY_HAND = """
import urllib3
from tests.intercept.services import Provider
from tests.intercept.support import intercepting, shadowed

real = urllib3.HTTPConnectionPool.urlopen
urllib3.HTTPConnectionPool.urlopen = lambda *args, **kwargs: real(*args, **kwargs)
with Provider() as provider:
    post = lambda: str(urllib3.PoolManager().request("POST", f"{provider.url}/leads", body=b"Ana").status)
    print(len(shadowed(intercepting(post, post)).differences), len(provider.requests))
"""


@pytest.mark.usefixtures("in_shadow")
def test_an_earlier_wrapper_may_hide_the_clients_signature():
    ran = subprocess.run([sys.executable, "-c", WRAPPED_BY_HAND], capture_output=True, text=True)
    assert ran.stdout.split() == ["0", "1"], ran.stderr
