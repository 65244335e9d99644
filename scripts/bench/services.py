"""The debt assistant, on the scripted model."""

import os
import random
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

from brutils import generate_cpf

from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.legacy import crew
from debt_assistant.sandbox import samples
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from scripts.bench.measure import Row, interleaved, shown, timed
from turnout import ConversationKey, Turn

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
