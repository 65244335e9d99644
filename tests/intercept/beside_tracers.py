"""A host that runs tracers beside interception. Their patches last, so it needs a process of its own.

The arguments name what to start, in order. It prints what its provider and its collector received.
"""

import json
import os
import sys
from functools import partial

from tests.intercept.http_clients import CLIENTS
from tests.intercept.services import Provider
from tests.intercept.support import intercepting, on_a_pool, on_a_thread, shadowed
from tests.library.support import FLAG


def sentry(url):
    import sentry_sdk
    from sentry_sdk.integrations.aiohttp import AioHttpIntegration
    from sentry_sdk.integrations.httpx import HttpxIntegration
    from sentry_sdk.integrations.httpx2 import Httpx2Integration

    sentry_sdk.init(
        url.replace("127.0.0.1", "key@localhost") + "/1",  # it traces no request to its own host
        attach_stacktrace=False,
        traces_sample_rate=1,
        auto_enabling_integrations=False,
        integrations=[AioHttpIntegration(), HttpxIntegration(), Httpx2Integration()],
    )
    return lambda: (sentry_sdk.capture_message("paying"), sentry_sdk.flush(20))


def opentelemetry(url):
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.instrumentation.aiohttp_client import AioHttpClientInstrumentor
    from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
    from opentelemetry.instrumentation.requests import RequestsInstrumentor
    from opentelemetry.instrumentation.threading import ThreadingInstrumentor
    from opentelemetry.instrumentation.urllib import URLLibInstrumentor
    from opentelemetry.instrumentation.urllib3 import URLLib3Instrumentor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    os.environ.pop("OTEL_SDK_DISABLED", None)
    tracing = TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))  # inside the turn
    trace.set_tracer_provider(tracing)
    clients = AioHttpClientInstrumentor, HTTPXClientInstrumentor, RequestsInstrumentor, URLLibInstrumentor
    for instrumentor in (*clients, URLLib3Instrumentor, ThreadingInstrumentor):
        instrumentor().instrument()
    return lambda: trace.get_tracer("host").start_span("paying").end()


def turnout(_):
    intercepting(str, str)
    return str


def main(provider, collector):
    reports = [globals()[name](collector.url) for name in sys.argv[1:]]
    os.environ[FLAG] = "shadow"
    results, untraced, reports_from_runs = {}, [], []

    def engine(call, elsewhere, name):
        before, answers = len(collector.requests), []
        for report in reports:
            report()
        reports_from_runs.append(len(collector.requests) > before)
        elsewhere(lambda: answers.append(call("POST", f"{provider.url}/leads", {"name": name})))
        return answers[0]

    for client, call in CLIENTS.items():
        provider.untraced = 0
        for elsewhere in (on_a_thread, on_a_pool):
            legacy, other = (partial(engine, call, elsewhere, name) for name in ("Ana", "Bia"))
            events = [shadowed(intercepting(graph, legacy)) for graph in (legacy, other)]
            results[f"{client} {elsewhere.__name__}"] = [[d.path for d in e.differences] for e in events]
        if provider.untraced:
            untraced.append(client)
    seen = {"differences": results, "writes": len(provider.requests), "untraced": untraced}
    print(json.dumps(seen | {"every run reported": all(reports_from_runs)}))


if __name__ == "__main__":
    with Provider() as provider, Provider() as collector:
        main(provider, collector)
