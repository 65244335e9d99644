"""A message that comes again: after a deploy, after a cancellation, or twice at once."""

import asyncio
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce
from typing import Any

import pytest

from tests.library.support import KEY, does, says, turn
from turnout import Conversations, EffectInDoubt, TurnFailed, effect, query
from turnout._journal.calls import known_names


def by_agreement(agreement, **_):
    return agreement


@pytest.mark.parametrize("old_name_is_gone", [False, True])
def test_a_renamed_effect_is_refused_before_it_runs_and_its_old_name_mends_that(worker, old_name_is_gone):
    made = []

    def release(name, cents=100):
        charge = effect(name=name, key=by_agreement)(lambda agreement, cents: made.append(name) or "pix")
        return worker(legacy=lambda _: charge("A-1", cents))

    release("create_pix").dispatch(turn(message_id="m-1"))
    if old_name_is_gone:
        known_names.remove("create_pix")
    with pytest.raises(TurnFailed, match=r'@effect\(name="create_pix"\)'):
        release("create_charge", 101 if old_name_is_gone else 100).dispatch(turn(message_id="m-1"))
    assert (release("create_pix").dispatch(turn(message_id="m-1")).message, made) == ("pix", ["create_pix"])


def test_a_redelivery_may_call_different_effects_of_one_key_in_another_order(worker):
    made = []
    charge = effect(name="charge", key=by_agreement)(lambda agreement, cents: made.append("charge"))
    notify = effect(name="notify", key=by_agreement)(lambda agreement: made.append("notify"))
    worker(legacy=lambda _: charge("A-1", 100) or "ok").dispatch(turn(message_id="m-1"))
    worker(legacy=lambda _: notify("A-1") or charge("A-1", 100) or "ok").dispatch(turn(message_id="m-1"))
    assert made == ["charge", "notify"]


def test_a_keyed_effect_with_no_name_is_told_to_take_one(worker, caplog):
    @effect(key=by_agreement)
    def charge(agreement: str) -> str:
        return "ok"

    worker(legacy=lambda _: charge("A-1")).dispatch(turn())
    assert "effect.unnamed" in caplog.text


@pytest.mark.parametrize("message_id", ["m-1", "m-2"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["upgrade", "old worker"])
def test_releases_that_differ_in_an_optional_parameter_share_their_keys(worker, message_id, order):
    made, mark = [], effect(name="pix", key=by_agreement)
    releases = [
        mark(lambda agreement, cents=100: made.append(cents) or "pix"),
        mark(lambda agreement, cents=100, note=None: made.append(cents) or "pix"),
    ]
    first, second = (releases[at] for at in order)
    worker(legacy=lambda _: first("A-1")).dispatch(turn(message_id="m-1"))
    assert worker(legacy=lambda _: second("A-1")).dispatch(turn(message_id=message_id)).message == "pix"
    for other in ({"cents": 101}, {"note": "late fee"}):
        with pytest.raises(TurnFailed, match="other arguments"):
            worker(legacy=lambda _, other=other: releases[1]("A-1", **other)).dispatch(
                turn(message_id=message_id)
            )
    assert made == [100]


def test_a_cancelled_send_lets_its_effect_end_and_the_redelivery_gets_that_result(worker):
    steps, started, release = [], asyncio.Event(), asyncio.Event()

    @effect(name="charge", key=by_agreement, idempotent=True)
    async def charge(agreement: str) -> str:
        steps.append("start")
        started.set()
        await release.wait()
        steps.append("end")
        return "pix"

    async def legacy(_):
        if steps:
            release.set()
        return await charge("A-1")

    async def host(conversations):
        first = asyncio.create_task(conversations.asend(KEY, "sim", "m-1"))
        await started.wait()
        first.cancel()
        await asyncio.wait([first])
        return first.cancelled(), (await conversations.asend(KEY, "sim", "m-1")).message

    assert asyncio.run(host(Conversations(worker(legacy=legacy), "AUTH"))) == (True, "pix")
    assert steps == ["start", "end"]


@pytest.mark.parametrize("key", [None, lambda code: "once"], ids=["no key", "key"])
def test_one_message_delivered_twice_at_once_is_not_held_against_the_graph(worker, flag_on, key):
    sent, codes, together = [], itertools.count(), threading.Barrier(2)
    new_code = query(name="new_code")(lambda: (together.wait(20), next(codes))[1])
    send_code = effect(name="send_code", key=key)(lambda code: sent.append(code))
    apps = [worker(does(lambda: send_code(new_code())), says()) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        ends = [pool.submit(app.dispatch, turn(message_id="m-1")) for app in apps]
    for app in apps:
        app.flush()
    assert Counter(type(end.exception()) for end in ends) == {TurnFailed: 1, type(None): 1}
    assert (len(sent), [app.explain(KEY, "AUTH").mode for app in apps]) == (1, ["graph", "graph"])


def delivered_twice(worker, result, annotation):
    """What each delivery got from the effect: its result, or the refusal."""
    made, got = [], []

    def make():
        made.append(1)
        return result

    make.__annotations__ = {} if annotation is None else {"return": annotation}
    marked = effect(make)

    def legacy(_):
        try:
            got.append(marked())
        except EffectInDoubt as refusal:
            got.append(refusal)
        return "ok"

    for _ in range(2):
        worker(legacy=legacy).dispatch(turn(message_id="m-1"))
    assert made == [1]
    assert got[0] is result
    return got[1]


@pytest.mark.parametrize(
    ("result", "annotation"),
    [
        ({"part": Decimal("12.50"), "due": date(2030, 1, 2)}, dict[str, Any]),
        ({1: ("in full", {2.0}), None: b"\xff", "at": datetime(2030, 1, 2, tzinfo=UTC)}, None),
        (5, float),
        ({"id": 7}, "only.For[Mypy]"),
        ([Decimal(1)], "not python"),
    ],
)
def test_a_stored_result_comes_back_with_the_types_that_it_had(worker, result, annotation):
    assert repr(delivered_twice(worker, result, annotation)) == repr(result)


@dataclass
class Receipt:
    total: Any


@pytest.mark.parametrize(
    ("make", "annotation"),
    [
        (lambda: Receipt(Decimal("12.50")), Receipt),
        (lambda: Counter("aab"), None),
        (lambda: reduce(lambda inner, _: [inner], range(5000), []), list),
        (lambda: 10**5000, int),
        (lambda: "x" * 10_000_001, str),
    ],
    ids=["loosely typed", "a subclass", "deep", "a huge number", "a huge text"],
)
def test_a_result_that_would_come_back_changed_is_refused_by_name(worker, caplog, make, annotation):
    assert "make has already run" in str(delivered_twice(worker, make(), annotation))
    assert "mark.result_not_kept" in caplog.text
