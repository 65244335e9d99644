"""How a worker's memory grows over many turns, on each engine, in a process of its own."""

import gc
import multiprocessing
import os
import random
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import count, islice

import psutil

from debt_assistant.assistant import Assistant
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from scripts.chaos.people import Person, cpf
from scripts.chaos.world import FOR_THE_MODEL, Server, model_settings
from turnout import ConversationKey, Outcome
from turnout.testing import ScriptedModel

_WARM_UP = 200
_PARTS = 4
_BY_RULE = ("qual o saldo?", "em 3x", "à vista", "em 2x")
_TURNS_EACH = 25


@dataclass(frozen=True)
class Sample:
    turns: int
    rss: int
    objects: dict[str, int]


def report_memory(postgres: Server, engine: str, turns: int) -> None:
    with (
        ScriptedModel(
            lambda _: "Entendo. Diga o que cabe no seu orçamento.", max_requests=turns + _WARM_UP
        ) as model,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        samples = pool.submit(_measure, engine, turns, postgres.new_database(), model.url).result()
        calls = len(model.requests)
    print(f"{engine}: {calls:,} calls of the scripted model, with {_WARM_UP} warm-up turns")
    for sample in samples:
        objects = sum(sample.objects.values())
        print(f"  {sample.turns:>7,} turns  {sample.rss / 2**20:7.1f} MiB  {objects:>9,} objects")
    grown = Counter(samples[-1].objects) - Counter(samples[0].objects)
    print("  grew most:", ", ".join(f"{kind} +{n}" for kind, n in grown.most_common(6)), flush=True)


def _measure(engine: str, turns: int, url: str, model_url: str) -> list[Sample]:
    os.environ["MIGRATE_NEGOTIATION_TO_LANGGRAPH"] = str(engine == "graph")
    outbox = Outbox()
    settings = Settings.model_validate({"debt_database_url": url, **model_settings(model_url)})
    with Assistant(settings, sender=outbox) as assistant:
        outcomes, samples, done = _talk(assistant, outbox, engine), [], -_WARM_UP
        for step in (_WARM_UP, *[turns // _PARTS] * _PARTS):
            for outcome in islice(outcomes, step):
                if (outcome.engine, outcome.next_state) != (engine, "NEGOTIATION"):
                    raise RuntimeError(f"A turn left {engine} or NEGOTIATION, so the figures would mislead.")
            done += step
            assistant.dispatcher.flush()
            gc.collect()
            kinds = Counter(f"{type(each).__module__}.{type(each).__name__}" for each in gc.get_objects())
            samples.append(Sample(done, psutil.Process().memory_info().rss, dict(kinds)))
    return samples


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
            yield assistant.send(key, text, message_id=f"m-{turn}")
