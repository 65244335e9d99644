"""What interception saves, and what it costs in time and memory."""

import gc
import itertools
import os
import sys
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import httpx
import psutil
import requests
import urllib3
from langchain_openai import ChatOpenAI
from openai import OpenAI

from scripts.bench.dispatch import FLAG, TURN, three_nodes
from scripts.bench.measure import Row, Tally, interleaved, timed
from scripts.bench.provider import running_provider
from turnout import Dispatcher, Intercept, Route, ShadowEvent
from turnout.testing import ScriptedModel

_LEAD = {"name": "Ana", "note": "Asked for a call."}


@contextmanager
def _shadowing(
    legacy: Callable[[], str], graph: Callable[[], str], *, intercept: bool = True
) -> Iterator[tuple[Dispatcher, Counter[str]]]:
    """A dispatcher in shadow, and the count of its shadow runs' results."""
    results: Counter[str] = Counter()

    def count(event: object) -> None:
        if isinstance(event, ShadowEvent):
            results[event.result] += 1

    routes = [Route("AUTH", three_nodes(lambda _: {"outcome": graph()}), compare="exact")]
    with (
        mock.patch.dict(os.environ, {FLAG: "shadow"}),
        Dispatcher(lambda _: legacy(), routes, intercept=intercept, observers=[count]) as app,
    ):
        yield app, results


def model_replay(folder: Path) -> Iterator[Tally]:
    """Legacy asks through OpenAI's SDK, and the graph streams the same question through LangChain."""
    runs, numbers = 100, itertools.count()
    with ScriptedModel(lambda _: f"This is answer {next(numbers)}.") as model:
        sdk = OpenAI(base_url=model.url, api_key="none").chat.completions
        chat = ChatOpenAI(model="scripted", base_url=model.url, api_key=lambda: "none")

        def legacy() -> str:
            answer = sdk.create(model="scripted", messages=[{"role": "user", "content": "oi"}])
            return str(answer.choices[0].message.content)

        def graph() -> str:
            return "".join(chunk.text for chunk in chat.stream("oi"))

        def requests_and_matches(*, intercept: bool) -> tuple[int, int]:
            before = len(model.requests)
            with _shadowing(legacy, graph, intercept=intercept) as (app, results):
                for _ in range(runs):
                    app.dispatch(TURN)
                app.flush()
            return len(model.requests) - before - runs, results["match"]

        ours, without = requests_and_matches(intercept=True), requests_and_matches(intercept=False)
    found = "{} model requests and {} matches"
    yield Tally(
        f"{runs} shadow runs, on a scripted model that never repeats itself",
        f"{found.format(*ours)}, against {found.format(*without)} without intercept",
        found.format(0, runs),
        ours == (0, runs),
    )


def _with_clients(sample: Callable[[], float], *, patched: bool) -> Callable[[], float]:
    """The sample, with our functions or the clients' own put in. Either resets Python's caches alike."""
    for owner, name in ((httpx.Client, "_transport_for_url"), (urllib3.HTTPConnectionPool, "urlopen")):
        ours = vars(owner)[name]
        sample = mock.patch.object(owner, name, ours if patched else ours.__wrapped__)(sample)
    return sample


def http_call(folder: Path) -> Iterator[Row]:
    routes = [Route("AUTH", three_nodes())]

    def compare(
        what: str, ours: Callable[[], object], plain: Callable[[], object], limit: float | None
    ) -> Row:
        samples = {
            "ours": _with_clients(timed(ours, 5), patched=True),
            "plain": _with_clients(timed(plain, 5), patched=False),
        }
        times = interleaved(samples, rounds=1_500)
        return Row(what, times["ours"], "no interception", times["plain"], limit)

    def in_a_turn(what: str, call: Callable[[], Any], limit: float | None) -> Row:
        answering = partial(Dispatcher, lambda _: str(call().status_code), routes)
        with answering(intercept=True) as on, answering(intercept=False) as off:
            what = f"A turn with the flag off and {what}"
            return compare(what, partial(on.dispatch, TURN), partial(off.dispatch, TURN), limit)

    with running_provider() as url, httpx.Client() as client, requests.Session() as session:
        for name, send in (("httpx", client.request), ("requests", session.request)):
            get, post = partial(send, "GET", f"{url}/leads/7"), partial(send, "POST", json=_LEAD)
            yield in_a_turn(f"one GET through {name}", get, 1.05)
            yield in_a_turn(
                f"one POST through {name}, which takes 1 ms", partial(post, f"{url}/commit"), 1.05
            )
            yield in_a_turn(f"one POST through {name}, answered at once", partial(post, f"{url}/leads"), None)
            yield compare(f"A GET through {name}, outside any turn", get, get, 1.02)


class _Memory(NamedTuple):
    """Resident size moves a little by chance. The count of Python's live allocations shows a small leak."""

    megabytes: float
    allocations: int


def many_turns(folder: Path) -> Iterator[Tally]:
    turns, megabytes, allocations = 10_000, 5, 1_000
    # In a new process, where no memory that another row has freed can hide growth.
    with running_provider() as url, ProcessPoolExecutor(1, get_context("spawn")) as process:
        before, after, matches = process.submit(_memory_around, turns, url).result()
    grown = _Memory(after.megabytes - before.megabytes, after.allocations - before.allocations)
    yield Tally(
        f"Memory over {turns:,} shadowed turns, each with a recorded GET and POST",
        f"{grown.megabytes:+.1f} MB on {before.megabytes:.0f} MB, {grown.allocations:+,} live allocations, "
        f"{matches:,} matches",
        f"under +{megabytes} MB and +{allocations:,}",
        grown.megabytes < megabytes and grown.allocations < allocations and matches == turns,
    )


def _memory_around(turns: int, url: str) -> tuple[_Memory, _Memory, int]:
    client, lead = httpx.Client(), 0

    def engine() -> str:
        client.get(f"{url}/leads/{lead}")
        return client.post(f"{url}/leads/{lead}/notes", json=_LEAD).reason_phrase

    def memory_after(leads: range) -> _Memory:
        nonlocal lead
        results.clear()
        for lead in leads:  # noqa: B007 - the engines read it
            app.dispatch(TURN)
            app.flush()
        gc.collect()
        return _Memory(psutil.Process().memory_info().rss / 1e6, sys.getallocatedblocks())

    with client, _shadowing(engine, engine) as (app, results):
        return memory_after(range(1_000)), memory_after(range(1_000, 1_000 + turns)), results["match"]


def download(folder: Path) -> Iterator[Tally]:
    """Legacy downloads in a shadowed turn, which is one whose answers are recorded."""
    megabytes, limit = 500, 2 * Intercept().max_recorded_bytes / 1e6

    def through_httpx(url: str) -> str:
        with httpx.stream("GET", url) as response:
            return str(sum(map(len, response.iter_bytes())))

    def through_requests(url: str) -> str:
        with requests.get(url, stream=True, timeout=60) as response:
            return str(sum(map(len, response.iter_content(65_536))))

    with running_provider() as url:
        for name, fetch in (("httpx", through_httpx), ("requests", through_requests)):
            with _shadowing(partial(fetch, f"{url}/download/{megabytes}"), lambda: "ok") as (app, _):
                tracemalloc.start()
                size = int(app.dispatch(TURN).message) / 1e6
                peak = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
            yield Tally(
                f"A download of {size:g} MB through {name}, in a shadowed turn",
                f"at most {peak:.1f} MB held",
                f"under {limit:g} MB",
                size == megabytes and peak < limit,
            )
