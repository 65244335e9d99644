"""What a graph decides reaches the host, or else the turn falls back."""

import operator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Annotated, Any, TypedDict

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command
from pydantic import BaseModel
from structlog.testing import capture_logs

from tests.library.support import Values, chain, dispatcher, says, turn
from turnout import Dispatcher, Outcome, Route, TurnFailed, effect

pytestmark = pytest.mark.usefixtures("flag_on")

done = []


@effect
def charge(order: str) -> None:
    done.append(order)


@effect
def send_receipt() -> None:
    done.append("receipt")


@pytest.fixture(autouse=True)
def nothing_done():
    done.clear()


class Bare(TypedDict, total=False):
    outcome: Any


class Whole(Values, total=False):
    handoff: Any


def play(graph, given=None, send=Dispatcher.dispatch, **route):
    """The outcome, and why the graph failed if it did."""
    events = []
    app = Dispatcher(lambda turn: "legacy", [Route("AUTH", graph, **route)], observers=[events.append])
    return send(app, given or turn()), events[0].error


def writes(**values):
    return lambda state: values


def defers(order):
    return lambda state: {"effects": [charge.defer(order)]}


def hiding(node, schema=Whole):
    return StateGraph(schema, output_schema=Bare).add_node("node", node).add_edge(START, "node").compile()


class TestKeysOfTheirOwn:
    def test_are_read_behind_an_output_schema(self, send):
        def pay(state):
            decided = {"next_state": "DONE", "handoff": True, "context": {"paid": True}}
            return {"outcome": "Paid.", "effects": [charge.defer("o-1")], **decided}

        outcome, _ = play(hiding(pay), send=send)
        assert (outcome.next_state, outcome.handoff, outcome.context) == ("DONE", True, {"paid": True})
        assert done == ["o-1"]

    def test_that_are_hidden_and_of_another_shape_are_the_graphs_own(self):
        node = writes(outcome="ok", context=["a document"], effects=["blur"], handoff="billing")
        outcome, error = play(hiding(node), turn(context={"a": 1}))
        assert (error, outcome.context, outcome.handoff) == (None, {"a": 1}, False)

    def test_stay_hidden_from_an_adapter(self):
        graph = hiding(writes(outcome="ok", next_state="DONE"))
        assert play(graph, to_outcome=lambda final, turn: " ".join(final))[0].message == "outcome"

    @pytest.mark.parametrize(("value", "handoff"), [(True, True), (False, False), ("billing", False)])
    def test_include_handoff(self, value, handoff):
        graph = chain(writes(outcome=Outcome("ok"), handoff=value), schema=Whole)
        assert play(graph)[0].handoff is handoff

    @pytest.mark.parametrize("wrap", [dict, lambda values: Command(update=values)])
    @pytest.mark.parametrize("key", ["effects", "next_state", "handoff", "context"])
    def test_that_are_not_declared_fall_back(self, send, key, wrap):
        value = {"effects": [charge.defer("o-1")], "next_state": "DONE", "handoff": True, "context": {"a": 1}}
        graph = chain(lambda state: wrap({"outcome": "Paid.", key: value[key]}), schema=Bare)
        outcome, error = play(graph, send=send)
        assert (outcome.reason, done) == ("fallback", [])
        assert key in error

    def test_that_a_subgraph_sends_to_a_parent_without_them_fall_back(self):
        inner = chain(lambda state: Command(graph=Command.PARENT, update={"next_state": "DONE"}), schema=Bare)
        assert "next_state" in play(chain(says(), inner, schema=Bare))[1]

    def test_that_are_not_declared_do_no_harm_where_the_outcome_has_its_say(self):
        graph = chain(writes(next_state="OTHER"), says(next_state="DONE"), schema=Bare)
        assert play(graph)[0].next_state == "DONE"


class TestDeferredEffects:
    def test_of_the_key_and_of_the_outcome_all_run_once(self):
        def end(state):
            return {"outcome": {"message": "ok", "effects": [send_receipt.defer()]}}

        def end_with_both(state):
            return {"outcome": {"message": "ok", "effects": [*state["effects"], charge.defer("o-2")]}}

        play(chain(defers("o-1"), end))
        assert done == ["o-1", "receipt"]
        done.clear()
        play(chain(defers("o-1"), end_with_both))
        assert done == ["o-1", "o-2"]

    @pytest.mark.parametrize(
        "nodes",
        [
            lambda: [defers("o-1"), says(effects=[charge.defer("o-2")])],
            lambda: [defers("o-1"), defers("o-2"), says()],
            lambda: [chain(defers("o-1"), schema=Bare), says()],
            lambda: [hiding(defers("o-1")), says()],
        ],
        ids=["rival arguments", "no reducer", "undeclared in a subgraph", "hidden by a subgraph"],
    )
    def test_that_would_be_lost_fall_back(self, send, nodes):
        outcome, error = play(chain(*nodes()), send=send)
        assert (outcome.reason, done) == ("fallback", [])
        assert "charge" in error

    def test_that_an_adapter_leaves_out_fall_back(self):
        assert play(chain(defers("o-1")), to_outcome=lambda final, turn: "Paid.")[0].reason == "fallback"

    def test_may_be_taken_back(self):
        outcome, _ = play(chain(defers("o-1"), writes(effects=[]), says()))
        assert (outcome.engine, done) == ("graph", [])

    def test_of_an_outcome_that_is_replaced_are_logged(self):
        def pays(_):
            return {"outcome": {"message": "Paid.", "effects": [charge.defer("o-1")]}}

        with capture_logs() as logs:
            outcome, _ = play(chain(pays, says("I cannot do that.")))
        assert (outcome.engine, done) == ("graph", [])
        assert "effect.discarded" in [log["event"] for log in logs]


class Model(BaseModel):
    context: dict[str, Any] = {}
    outcome: Any = None


class Merging(MessagesState):
    context: Annotated[dict, operator.or_]
    next_state: Annotated[str, lambda old, new: new]
    outcome: Annotated[dict, operator.or_]
    offers: Annotated[list, operator.add]


@dataclass
class Fields:
    context: dict = field(default_factory=dict)
    messages: list = field(default_factory=list)
    next_state: str = ""
    outcome: str = ""
    offers: list = field(default_factory=list)
    attempts: int | None = None


def count(state):
    state.context["n"] += 1
    state.context.pop("old", None)
    return {}


class TestContextChangedInPlace:
    @pytest.mark.parametrize(
        "nodes",
        [lambda: [count, count], lambda: [chain(count, count, schema=Model)]],
        ids=["graph", "subgraph"],
    )
    def test_is_kept_in_a_pydantic_state(self, send, nodes):
        graph = chain(*nodes(), lambda state: {"outcome": str(state.context["n"])}, schema=Model)
        given = turn(context={"n": 0, "old": 1})
        outcome, _ = play(graph, given, send)
        assert (outcome.message, outcome.context, given.context) == ("2", {"n": 2}, {"n": 0, "old": 1})

    def test_is_kept_where_it_is_a_model_itself(self):
        class Cart(BaseModel):
            items: list[str] = []

        class State(BaseModel):
            context: Cart
            outcome: str = ""

        graph = chain(lambda state: state.context.items.append("tea") or {"outcome": "ok"}, schema=State)
        outcome, _ = play(graph, turn(context={"items": [], "other": 1}))
        assert outcome.context == {"items": ["tea"], "other": 1}

    def test_is_kept_beside_a_reducer(self):
        def node(state):
            get_runtime().context.context.update(seen=True, n=1)
            return {"context": {"n": 2}, "outcome": {"message": "ok"}}

        assert play(chain(node, schema=Merging), turn(context={"n": 0}))[0].context == {"n": 2, "seen": True}


class TestEmptyDefaults:
    @staticmethod
    def reply(state):
        if isinstance(state, dict):
            return {"messages": [("assistant", "ok")]}
        state.messages = [("assistant", "ok")]
        return state

    @pytest.mark.parametrize("schema", [Merging, Fields])
    @pytest.mark.parametrize("nested", [False, True])
    @pytest.mark.parametrize("to_input", [None, lambda turn: {"messages": []}])
    def test_decide_nothing(self, schema, nested, to_input):
        graph = chain(self.reply, schema=schema)
        graph = chain(graph, schema=schema) if nested else graph
        outcome, error = play(graph, turn(context={"a": 1}), context_keys=["offers"], to_input=to_input)
        assert (error, outcome.message, outcome.next_state, outcome.context) == (None, "ok", "AUTH", {"a": 1})

    def test_are_not_the_empty_values_that_a_node_sets(self):
        def reset(state):
            state.attempts, state.outcome = 0, "ok"
            return state

        for node in (reset, writes(attempts=0, outcome="ok")):
            assert play(chain(node, schema=Fields), context_keys=["attempts"])[0].context == {"attempts": 0}


class TestStepLimit:
    @pytest.mark.parametrize(
        ("own", "route", "steps", "engine"),
        [
            (40, None, 30, "graph"),
            (5, None, 6, "legacy"),
            (40, 25, 30, "legacy"),
            (9_999, None, 30, "legacy"),
        ],
    )
    def test_is_the_graphs_own_unless_the_route_has_one(self, own, route, steps, engine):
        graph = chain(*[says()] * steps).with_config(recursion_limit=own)
        assert play(graph, step_limit=route)[0].engine == engine

    def test_leaves_room_for_a_subgraphs_own(self):
        assert play(chain(chain(*[says()] * 30).with_config(recursion_limit=40)))[0].engine == "graph"


class TestCrewOutput:
    @staticmethod
    def answer(returned):
        return dispatcher(legacy=lambda turn: returned).dispatch(turn(state="OTHER"))

    @pytest.mark.extras
    def test_is_an_answer(self):
        from crewai import CrewOutput

        class Reply(BaseModel):
            message: str
            next_state: str
            score: int

        assert self.answer(CrewOutput(raw="Olá")).message == "Olá"
        assert self.answer({"message": CrewOutput(raw="Olá"), "next_state": "DONE"}).message == "Olá"
        reply = Reply(message="Olá", next_state="DONE", score=3)
        outcome = self.answer(CrewOutput(raw=reply.model_dump_json(), pydantic=reply))
        assert (outcome.message, outcome.next_state, outcome.data) == ("Olá", "DONE", {"score": 3})

    def test_is_never_sent_as_json(self):
        with pytest.raises(TurnFailed, match="structured"):
            self.answer(SimpleNamespace(raw='{"score": 3}', json_dict={"score": 3}))
