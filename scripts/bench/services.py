"""The two services, on the scripted model."""

import asyncio
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import psutil
import psycopg
from brutils import generate_cpf

from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.legacy import crew
from debt_assistant.model import Model
from debt_assistant.sandbox import samples
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from scripts.bench.dispatch import three_nodes
from scripts.bench.measure import Row, Tally, interleaved, shown, timed
from tests.databases import running_postgres
from tests.gateway.folders import add_agent, shipped_copy
from tests.gateway.running import Server
from turnout import ConversationKey, Turn
from turnout.testing import ScriptedModel

CONVERSATIONS = 200
MODEL_SECONDS = 0.2
_TURNS_EACH = 4
_MEGABYTES = 500
_WORKERS = 2
_SHARE_OF_BARE = 0.26


def negotiation(folder: Path) -> Iterator[Row]:
    key, outbox = ConversationKey(samples.TENANT, "debt", "bench"), Outbox()
    with (
        Assistant(Settings(), sender=outbox) as assistant,
        closing(migration.build_dispatcher(store="")) as app,
    ):
        assistant.send(key, samples.DOCUMENT)
        context = assistant.send(key, outbox.sent[-1].code).context
        turn = Turn(key, "NEGOTIATION", "me explica", deps=assistant.manager(key))

        def on(flag: str) -> Callable[[], float]:
            def answer() -> None:
                outcome = app.dispatch(replace(turn, context=dict(context)))
                assert outcome.telemetry["path"] == "planner"
                assert outcome.engine == ("graph" if flag == "true" else "legacy")

            return mock.patch.dict(os.environ, MIGRATE_NEGOTIATION_TO_LANGGRAPH=flag)(timed(answer))

        def on_a_new_client() -> float:
            crew._llm.cache_clear()
            return on("false")()

        times = interleaved(
            {
                "graph": on("true"),
                "new client": on_a_new_client,
                "legacy": on("false"),
                "call": timed(lambda: plan_reply(turn.deps.model, turn.user_input)),
                "records": timed(lambda: (turn.deps.account("maria"), turn.deps.recall("maria"))),
            },
            rounds=60,
        )
    also = (
        f"alone, LangChain's call takes {shown(times['call'])} and the records {shown(times['records'])}; "
        f"CrewAI takes {shown(times['new client'])} if it builds its LLM at each turn"
    )
    yield Row("NEGOTIATION's model path, instant model", times["graph"], "CrewAI", times["legacy"], 0.4, also)


def importing(folder: Path) -> Iterator[Row]:
    """The whole command, from a CSV file into an empty SQLite database."""
    random.seed(0)
    rows = [
        f"Cliente {n};{generate_cpf()};(81) 98{n:07};{10 + n % 5000},50;{1 + n % 28:02}/01/2026"
        for n in range(200_000)
    ]
    peaks: list[float] = []
    quiet = subprocess.DEVNULL

    def of(count: int) -> Callable[[], float]:
        file = folder / f"{count}.csv"
        file.write_text("\n".join(["Nome;CPF;Celular;Valor;Vencimento", *rows[:count]]))

        def run() -> None:
            program = Path(sys.executable).with_name("debt-assistant")
            command = [str(program), "import", str(file), "--tenant", "bench"]
            path = folder / f"{len(peaks)}.db"
            database = {"DEBT_DATABASE_URL": f"sqlite:///{path}"}
            with subprocess.Popen(command, env=os.environ | database, stdout=quiet, stderr=quiet) as process:
                _, status, usage = os.wait4(process.pid, 0)
            with closing(sqlite3.connect(path)) as db:
                assert (status, *db.execute("SELECT count(*) FROM debt_debts").fetchone()) == (0, count)
            peaks.append(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))

        return timed(run)

    times = interleaved({"small": of(20_000), "large": of(200_000)}, rounds=1, warm=False)
    also = f"one run each; peak memory {max(peaks):.0f} MB, target {_MEGABYTES}"
    what = "An import of 200,000 rows"
    yield Row(what, times["large"], "20,000", times["small"], 12, also, max(peaks) < _MEGABYTES)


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
        url, busy = postgres.new_database(), []
        with Server(folder, settings | {"TURNOUT_STORE_URL": url}, config, workers=_WORKERS) as server:

            def load() -> float:
                psutil.cpu_percent()
                seconds = asyncio.run(_load(server.url))
                busy.append(psutil.cpu_percent())
                return seconds

            times = interleaved({"gateway": load, "bare": partial(_bare_turn, instant.url)}, rounds=5)
            share, cores_busy = times["bare"] / cores / times["gateway"], statistics.median(busy[1:])
            statements = _statements(url, Path(postgres.folder, "log"), load) / (CONVERSATIONS * _TURNS_EACH)
    found = (
        f"{1 / times['gateway']:.0f} turns a second, with the cores {cores_busy:.0f}% busy and "
        f"{statements:.1f} store statements a turn, background work included"
        f"\n  a bare three-node graph around one LangChain call takes {shown(times['bare'])} of a core, "
        f"which allows {cores / times['bare']:.0f} a second; "
        f"the model allows {CONVERSATIONS / MODEL_SECONDS:.0f}"
        f"\n  {share:.3f} of what the bare graph allows"
    )
    what = f"The gateway on Postgres, {CONVERSATIONS} conversations, {_WORKERS} workers"
    yield Tally(what, found, f"{_SHARE_OF_BARE:g}", share >= _SHARE_OF_BARE)


def _statements(url: str, log: Path, work: Callable[[], object]) -> int:
    """How many Postgres runs during `work`, by its own log. BEGIN, COMMIT and pings count too."""
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("ALTER SYSTEM SET log_statement = 'all'")
        db.execute("SELECT pg_reload_conf()")
    work()
    return len(re.findall(rb"LOG:  (?:statement:|execute )", log.read_bytes()))


def _bare_turn(url: str) -> float:
    """The processor time that no gateway on these libraries could do without."""
    client = Model(Settings(assistant_model="openai:scripted", assistant_model_url=url)).client
    graph = three_nodes(lambda _: {"outcome": client.invoke("oi").text})

    def sample() -> float:
        started = time.thread_time()
        graph.invoke({"user_input": "oi"})
        return time.thread_time() - started

    return interleaved({"bare": sample}, rounds=200)["bare"]


async def _load(url: str) -> float:
    """Bare HTTP, since a full client would take a large part of the cores that are being measured."""
    address = urlsplit(url)

    async def talk(session: int) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        payload = {"session_id": f"s{session}", "message": "cadê meu pedido?"}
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

    started = time.perf_counter()
    await asyncio.gather(*map(talk, range(CONVERSATIONS)))
    return (time.perf_counter() - started) / (CONVERSATIONS * _TURNS_EACH)
