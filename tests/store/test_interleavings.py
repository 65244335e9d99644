"""Random deliveries of one message, with failures, cancellations and fallbacks at any point."""

import asyncio
import itertools
import os
from collections import Counter
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.library.support import FLAG, dispatcher, turn
from turnout import ConversationKey, EffectInDoubt, TurnFailed, effect, idempotency_key


class Declined(Exception):
    pass


class Step(NamedTuple):
    """One call. The provider takes `seconds` to act, and then the call ends as `end` says."""

    kind: str
    order: int
    seconds: float
    end: str
    swallowed: bool


class Delivery(NamedTuple):
    """Each inner list of `graph` is a parallel branch. `overlaps` starts the next delivery at once."""

    graph: list[list[Step]]
    graph_fails: bool
    legacy: list[Step]
    cancel_after: int | None
    overlaps: bool


steps = st.lists(
    st.builds(
        Step,
        st.sampled_from(["idempotent", "plain", "keyed"]),
        st.integers(1, 2),
        st.sampled_from([0.04, 0]),
        st.sampled_from(["works", "works", "works", "declined", "lost before", "lost after"]),
        st.booleans(),
    ),
    max_size=3,
)
deliveries = st.lists(
    st.builds(
        Delivery,
        st.lists(steps, min_size=1, max_size=2),
        st.booleans(),
        steps,
        st.sampled_from([None, 1, 2]),
        st.booleans(),
    ),
    min_size=1,
    max_size=3,
)
delivering = ContextVar("delivering")


class World:
    """A simulated provider, which goes on working when its client has left."""

    def __init__(self):
        self.done, self.references, self.requests = Counter(), set(), set()
        options = {"ignore": ["step", "starts"], "not_performed": Declined}
        keyed = {**options, "key": lambda order, **_: order}
        self.effects = {
            "plain": effect(name="plain", **options)(self._request),
            "keyed": effect(name="keyed", **keyed)(self._request),
            "idempotent": effect(name="idempotent", idempotent=True, **keyed)(self._request),
        }

    async def _request(self, order: int, step, starts) -> None:
        if step.kind == "idempotent" and idempotency_key() in self.references:
            return
        starts.put_nowait(None)
        if step.end == "declined":
            raise Declined
        if step.end != "lost before":
            self.requests.add(request := asyncio.ensure_future(self._act(step, idempotency_key())))
            await asyncio.shield(request)
        if step.end != "works":
            raise ConnectionError

    async def _act(self, step, reference):
        await asyncio.sleep(step.seconds)
        self.done[step.kind, step.order] += 1
        self.references.add(reference)


async def play(sequence):
    _, world, starts = delivering.get()
    for step in sequence:
        with suppress(*((Declined, ConnectionError, EffectInDoubt, TurnFailed) if step.swallowed else ())):
            await world.effects[step.kind](step.order, step, starts)


async def node(_):
    delivery = delivering.get()[0]
    async with asyncio.TaskGroup() as branches:
        for branch in delivery.graph:
            branches.create_task(play(branch))
    if delivery.graph_fails:
        raise RuntimeError("a bug")
    return {"outcome": "graph"}


async def legacy(_):
    await play(delivering.get()[0].legacy)
    return "legacy"


async def deliver(app, key, delivery, world, alone):
    starts, done_before = asyncio.Queue(), set(world.done)
    delivering.set((delivery, world, starts))
    answer = asyncio.ensure_future(app.adispatch(turn(key=key, message_id="m-1")))

    async def cancel():
        for _ in range(delivery.cancel_after):
            await starts.get()
        answer.cancel()

    canceller = asyncio.ensure_future(cancel() if delivery.cancel_after else asyncio.sleep(0))
    await asyncio.wait([answer])
    canceller.cancel()
    if answer.cancelled():
        return
    end = answer.exception() or answer.result()
    assert not isinstance(end, Exception) or isinstance(end, TurnFailed), end
    # A plain dispatcher reads the record at a turn's first marked call, so one with none cannot know of it.
    if any(delivery.graph):
        told = {(call.name, call.args["order"]) for call in end.effects if call.status != "not_performed"}
        assert (set(world.done) if alone else done_before) <= told


def test_each_operation_runs_at_most_once_and_no_reply_hides_one(tmp_path):
    sessions, store = itertools.count(), f"sqlite:///{tmp_path}/store.db"

    async def run(apps, plan):
        world, key = World(), ConversationKey("t", "a", str(next(sessions)))
        alone, running = not any(each.overlaps or each.cancel_after for each in plan), []
        for app, delivery in zip(itertools.cycle(apps), plan):
            running.append(asyncio.ensure_future(deliver(app, key, delivery, world, alone)))
            if not delivery.overlaps:
                await running[-1]
        await asyncio.gather(*running)
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)
        assert max(world.done.values(), default=0) <= 1

    with (
        patch.dict(os.environ, {FLAG: "true"}),
        dispatcher(node, legacy=legacy, store=store, guard=None) as one,
        dispatcher(node, legacy=legacy, store=store, guard=None) as other,
    ):

        @settings(max_examples=120)
        @given(deliveries)
        def check(plan):
            asyncio.run(run([one, other], plan))

        check()
