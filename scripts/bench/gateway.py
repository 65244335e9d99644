"""The gateway under load, on the scripted model."""

import asyncio
import json
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
import psycopg

from debt_assistant.model import Model
from debt_assistant.settings import Settings
from scripts.bench.dispatch import three_nodes
from scripts.bench.measure import Tally, shown
from tests.databases import running_postgres
from tests.gateway.folders import add_agent, shipped_copy
from tests.gateway.running import Server
from turnout.testing import ScriptedModel

CONVERSATIONS = 200
MODEL_SECONDS = 0.2
_TURNS_EACH = 4
_TURNS = CONVERSATIONS * _TURNS_EACH
_ROUNDS_EACH = 3
_CROWDS = 4
_WORKERS = 2
_SHARE_OF_BARE = 0.26


class _Round(NamedTuple):
    """Seconds between the gateway's turns, processor seconds of a bare one, and the cores' percent of use."""

    turn: float
    bare: float
    busy: float


def gateway(folder: Path) -> Iterator[Tally]:
    """One model call a turn. The load, the model and Postgres share the workers' cores."""
    config = shipped_copy(folder, without=["debt"])
    add_agent(config, "bench")
    cores = min(os.cpu_count() or 1, _WORKERS)  # a worker can use only one
    with (
        running_postgres() as postgres,
        ScriptedModel(lambda _: "Qual é o número do pedido?", delay=MODEL_SECONDS) as model,
        ScriptedModel(lambda _: "Qual é o número do pedido?") as instant,
    ):
        settings = {"ASSISTANT_MODEL": "openai:scripted", "ASSISTANT_MODEL_URL": model.url}
        settings["GATEWAY_PIN_WORKERS"] = pins = os.environ.get("GATEWAY_PIN_WORKERS", "true")
        url, bare_turn = postgres.new_database(), _bare_turn(instant.url)
        with Server(folder, settings | {"TURNOUT_STORE_URL": url}, config, workers=_WORKERS) as server:
            crowds = [partial(_load, server.url, crowd) for crowd in range(_CROWDS)]
            rounds = [each for load in crowds for each in _rounds(load, bare_turn)]
            statements = _statements(url, Path(postgres.folder, "log"), crowds[0]) / _TURNS
    turn, bare, busy = (statistics.median(column) for column in zip(*rounds, strict=True))
    shares = [each.bare / cores / each.turn for each in rounds]
    share = statistics.median(shares)
    found = (
        f"{1 / turn:.0f} turns a second, with the cores {busy:.0f}% busy and "
        f"{statements:.1f} store statements a turn, background work included"
        f"\n  a bare three-node graph around one LangChain call takes {shown(bare)} of a core, "
        f"which allows {cores / bare:.0f} a second; "
        f"the model allows {CONVERSATIONS / MODEL_SECONDS:.0f}"
        f"\n  {share:.3f} of what the bare graph allows (rounds from {min(shares):.2f} to {max(shares):.2f})"
    )
    what = f"The gateway on Postgres, {CONVERSATIONS} conversations, {_WORKERS} workers, pinned: {pins}"
    yield Tally(what, found, f"{_SHARE_OF_BARE:g}", share >= _SHARE_OF_BARE)


def _rounds(load: Callable[[], float], bare_turn: Callable[[], float]) -> Iterator[_Round]:
    """One crowd's rounds, after one that opens its conversations.

    A machine's speed drifts, so the bare graph is timed on both sides of each.
    """
    load()
    before = bare_turn()
    for _ in range(_ROUNDS_EACH):
        psutil.cpu_percent()
        turn, busy, after = load(), psutil.cpu_percent(), bare_turn()
        yield _Round(turn, (before + after) / 2, busy)
        before = after


def _statements(url: str, log: Path, work: Callable[[], object]) -> int:
    """How many Postgres runs during `work`, by its own log. BEGIN, COMMIT and pings count too."""
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("ALTER SYSTEM SET log_statement = 'all'")
        db.execute("SELECT pg_reload_conf()")
    work()
    return len(re.findall(rb"LOG:  (?:statement:|execute )", log.read_bytes()))


def _bare_turn(url: str) -> Callable[[], float]:
    """A sample of the processor time that no gateway on these libraries could do without."""
    client = Model(Settings(assistant_model="openai:scripted", assistant_model_url=url)).client
    graph = three_nodes(lambda _: {"outcome": client.invoke("oi").text})

    def sample() -> float:
        started = time.thread_time()
        graph.invoke({"user_input": "oi"})
        return time.thread_time() - started

    return lambda: statistics.median(sample() for _ in range(400))


def _load(url: str, crowd: int) -> float:
    """Bare HTTP, since a full client would take a large part of the cores that are being measured."""
    address = urlsplit(url)

    async def talk(session: int) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        payload = {"session_id": f"s{crowd}-{session}", "message": "cadê meu pedido?"}
        body = json.dumps({"channel": "web", "agent_id": "bench", "tenant_id": "t", "payload": payload})
        head = (
            f"POST /gateway/message HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: application/json\r\n"
        )
        for _ in range(_TURNS_EACH):
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(headers.partition(b"content-length:")[2].split()[0])
            assert json.loads(await reader.readexactly(length))["text"].startswith("Qual")
        writer.close()

    async def all_talk() -> None:
        await asyncio.gather(*map(talk, range(CONVERSATIONS)))

    started = time.perf_counter()
    asyncio.run(all_talk())
    return (time.perf_counter() - started) / _TURNS
