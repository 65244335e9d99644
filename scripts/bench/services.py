"""The two services, on the scripted model."""

import asyncio
import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import psutil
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
from scripts.bench.measure import Row, interleaved, shown, timed
from tests.databases import running_postgres
from tests.gateway.folders import add_agent, shipped_copy
from tests.gateway.running import Server
from turnout import ConversationKey, Turn
from turnout.testing import ScriptedModel

CONVERSATIONS = 200
MODEL_SECONDS = 0.2
_TURNS_EACH = 4
_MEGABYTES = 500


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


def gateway(folder: Path) -> Iterator[Row]:
    """One model call a turn. The load, the model and Postgres share the workers' cores."""
    config = shipped_copy(folder, without=["debt"])
    add_agent(config, "bench")
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres())
        model = stack.enter_context(
            ScriptedModel(lambda _: "Qual é o número do pedido?", delay=MODEL_SECONDS)
        )
        settings = {"ASSISTANT_MODEL": "openai:scripted", "ASSISTANT_MODEL_URL": model.url}
        loads: dict[str, Callable[[], float]] = {}
        for workers in (1, 2):
            store = {"TURNOUT_STORE_URL": postgres.new_database()}
            server = stack.enter_context(Server(folder, settings | store, config, workers))
            loads[str(workers)] = partial(lambda url: asyncio.run(_load(url)), server.url)
        psutil.cpu_percent()
        times = interleaved(loads, rounds=3)
        busy = psutil.cpu_percent()
        model.delay = 0
        bare = _bare_turn(model.url)
    rates = f"{1 / times['1']:.0f} turns a second with 1 worker, {1 / times['2']:.0f} with 2"
    also = f"{rates}; the model allows {CONVERSATIONS / MODEL_SECONDS:.0f}; the cores were {busy:.0f}% busy"
    also += f"\n  a bare three-node graph around one LangChain call takes {shown(bare)} of a core"
    also += f", which allows {(os.cpu_count() or 1) / bare:.0f} a second"
    what = f"The gateway on Postgres, {CONVERSATIONS} conversations, 2 workers: time between turns"
    yield Row(what, times["2"], "1 worker", times["1"], None, also)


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
