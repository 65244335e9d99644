"""Real providers against a mock of their servers. `make test-providers` installs and runs them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue

import pytest
from ld_openfeature import LaunchDarklyProvider
from ldclient import Config
from openfeature import api
from openfeature.contrib.provider.unleash import UnleashProvider
from openfeature.evaluation_context import EvaluationContext
from unleash_openfeature_python_provider import UnleashFlagProvider
from UnleashClient.cache import FileCache

from tests.library.support import FLAG, KEY, dispatcher, turn
from tests.waiting import eventually
from turnout.openfeature import OpenFeatureFlags


class Vendor(BaseHTTPRequestHandler):
    """Unleash's polled features and LaunchDarkly's stream. It takes events and metrics, and drops them."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path == "/all":
            self.answer(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
            while (flags := self.server.stream.get()) is not None:
                event = f"event: put\ndata: {json.dumps({'data': {'flags': flags, 'segments': {}}})}\n\n"
                self.wfile.write(f"{len(event):x}\r\n{event}\r\n".encode())
        else:
            body = json.dumps({"version": 2, "features": self.server.features}).encode()
            self.answer(200, {"Content-Length": len(body)})
            self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(202, {"Content-Length": 0})

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Vendor)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.features, self.stream = [], SimpleQueue()

    def publish(self, value, *, on=True, key=FLAG, targets=()):
        """One flag, as each vendor would hold it. `targets` get LaunchDarkly's second variation."""
        payload = {"type": "string" if isinstance(value, str) else "number", "value": str(value)}
        variants = [] if value is True else [{"name": "v", "weight": 1000, "payload": payload}]
        self.features = [
            {"name": key, "enabled": on, "strategies": [{"name": "default"}], "variants": variants}
        ]
        flag = {"key": key, "version": 1, "on": on, "salt": "", "variations": [value, "shadow"]}
        serves = {"fallthrough": {"variation": 0}, "offVariation": 0}
        self.stream.put({key: {**flag, **serves, "targets": [{"variation": 1, "values": list(targets)}]}})


def launchdarkly(url, cache):
    return LaunchDarklyProvider(Config("sdk-key", base_uri=url, events_uri=url, stream_uri=url))


def unleash(url, cache):
    return UnleashFlagProvider(url, "shop", cache=cache, refresh_interval=1)


def unleash_contrib(url, cache):
    provider = UnleashProvider(url, "shop", "token", cache=cache)
    provider.client.unleash_refresh_interval = 1
    return provider


every_provider = pytest.mark.parametrize("provider", [launchdarkly, unleash, unleash_contrib])


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.stream.put(None)
        server.shutdown()


@pytest.fixture
def start(server, tmp_path):
    started = []

    def start(provider, **options):
        api.set_provider(provider(server.url, FileCache("shop", directory=str(tmp_path))))
        eventually(lambda: api.get_client().get_provider_status().value == "READY")
        source = OpenFeatureFlags(api.get_client(), poll_seconds=0.02, **options)
        started.append(dispatcher(flag_sources=[source]))
        return started[-1]

    yield start
    for app in started:
        app.close()
    api.shutdown()
    api.set_evaluation_context(EvaluationContext())


@every_provider
@pytest.mark.parametrize(("value", "standing"), [(True, "graph"), ("25%", "25%"), ("shadow", "shadow")])
def test_a_flag_that_is_on_gives_its_value(server, start, provider, value, standing):
    server.publish(value)
    assert start(provider).standing("AUTH").summary == standing


@every_provider
def test_a_number_is_invalid_and_never_fully_on(server, start, provider):
    server.publish(25)
    assert start(provider).explain(KEY, "AUTH").reason == "invalid_flag"


@every_provider
@pytest.mark.parametrize("value", [True, "acme=true"])
def test_switching_a_flag_off_rolls_back(server, start, provider, value, monkeypatch):
    monkeypatch.setenv(FLAG, "true")
    server.publish(value)
    app = start(provider)
    assert app.dispatch(turn()).engine == "graph"
    server.publish(value, on=False)
    eventually(lambda: app.dispatch(turn()).engine == "legacy")
    assert app.explain(KEY, "AUTH").value == "false"


@every_provider
def test_an_unknown_flag_is_no_opinion(server, start, provider, monkeypatch):
    monkeypatch.setenv(FLAG, "true")
    server.publish(True, on=False, key="another")
    assert start(provider).dispatch(turn()).engine == "graph"


@pytest.mark.parametrize("context", [EvaluationContext("shop"), EvaluationContext(None, {"key": "shop"})])
@pytest.mark.parametrize("everywhere", [False, True])
def test_the_hosts_own_targeting_key_is_kept(server, start, context, everywhere):
    server.publish("true", targets=["shop"])
    if everywhere:
        api.set_evaluation_context(context)
    assert start(launchdarkly, context=None if everywhere else context).standing("AUTH").summary == "shadow"
