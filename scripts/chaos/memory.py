"""How a worker's memory grows over many turns, on each engine, in a process of its own."""

import gc
import multiprocessing
import os
import random
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice

import psutil

from debt_assistant.assistant import Assistant
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from scripts.chaos.people import Person, cpf
from scripts.chaos.world import FOR_THE_MODEL, Server, model_settings
from turnout import ConversationKey, Outcome
from turnout.testing import ScriptedModel

_WARM_UP = 25
_PARTS = 10
_BY_RULE = ("qual o saldo?", "em 3x", "à vista", "em 2x")
_TURNS_EACH = 25


def report_memory(postgres: Server, engine: str, turns: int) -> None:
    print(f"{engine}, after {_WARM_UP} turns of warm-up:", flush=True)
    model = ScriptedModel(lambda _: "small_talk", max_requests=turns + _WARM_UP)
    with model, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_measure, engine, turns, postgres.new_database(), model.url).result()
        print(f"  {len(model.requests):,} calls of the scripted model in all", flush=True)


def _measure(engine: str, turns: int, url: str, model_url: str) -> None:
    os.environ["MIGRATE_NEGOTIATION_TO_LANGGRAPH"] = str(engine == "graph")
    outbox = Outbox()
    settings = Settings.model_validate({"debt_database_url": url, **model_settings(model_url)})
    with Assistant(settings, sender=outbox) as assistant:
        outcomes, step = _talk(assistant, outbox, engine), turns // _PARTS
        deque(islice(outcomes, _WARM_UP), 0)
        before = _live_objects(assistant)
        _show(0)
        # No collection is forced between readings: it would hide the garbage that a real worker carries.
        for part in range(1, _PARTS + 1):
            deque(islice(outcomes, step), 0)
            _show(part * step)
        after = _live_objects(assistant)
    grown = ", ".join(f"{kind} +{number}" for kind, number in (after - before).most_common(4))
    print(
        f"  objects that outlive a collection: {before.total():,}, then {after.total():,}. {grown}",
        flush=True,
    )


def _show(done: int) -> None:
    process = psutil.Process()
    mebibytes = process.memory_info().rss / 2**20
    print(f"{done:>8,} turns {mebibytes:7.1f} MiB {process.num_fds():>5} open files and sockets", flush=True)


def _live_objects(assistant: Assistant) -> Counter[str]:
    assistant.dispatcher.flush()
    gc.collect()
    return Counter(type(each).__name__ for each in gc.get_objects())


def _talk(assistant: Assistant, outbox: Outbox, engine: str) -> Iterator[Outcome]:
    """NEGOTIATION's turns, in ever new conversations. On legacy each one is a kickoff."""
    dice = random.Random(0)
    for number in count():
        person = Person("norte", number, cpf(0, number))
        person.owe(assistant.records, dice)
        key = ConversationKey(person.tenant, "debt", person.session)
        assistant.send(key, person.document)
        assistant.send(key, outbox.take()[-1].code)
        for turn in range(_TURNS_EACH):
            text = FOR_THE_MODEL if engine == "legacy" or turn == 0 else dice.choice(_BY_RULE)
            outcome = assistant.send(key, text, message_id=f"m-{turn}")
            path = "planner" if text == FOR_THE_MODEL else "rule"
            if (outcome.engine, outcome.telemetry.get("path")) != (engine, path):
                raise RuntimeError(f"A turn left {engine} or its {path}, so the figures would mislead.")
            yield outcome
