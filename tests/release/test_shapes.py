"""Golden cases for turns that are declined, handed on or paused."""

import pytest

APP = """
from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from turnout import Continue, Decline, Dispatcher, Route, effect, query


class State(TypedDict, total=False):
    user_input: str
    context: dict
    outcome: Any


@query
def price() -> int:
    raise AssertionError


@effect
def hold() -> None:
    raise AssertionError


@effect
def refund(amount: int) -> None:
    raise AssertionError


def legacy(turn):
    if turn.state == "ROUTE":
        return Continue("ORDERS")
    if turn.user_input == "yes":
        refund(10)
        return "Refunded."
    if turn.user_input == "refund":
        hold()
        return f"Refund {price()}?"
    return f"It costs {price()}."


def orders(state):
    amount = price()
    if state["user_input"] != "refund":
        raise Decline("only refunds are ported")
    hold()
    interrupt(f"Refund {amount}?")
    refund(amount)
    return {"outcome": "Refunded."}


graph = StateGraph(State).add_node(orders).add_edge(START, "orders").compile()
dispatcher = Dispatcher(legacy, [Route("ORDERS", graph, resumable=True)], checkpointer=InMemorySaver())
"""
CASES = """
- name: a price
  state: ROUTE
  turns:
    - user: how much
      calls: [{name: price, returns: 10}]
      expect: {continues_to: ORDERS, declines: true, message: It costs 10., next_state: ORDERS}
- name: a refund
  state: ROUTE
  turns:
    - user: refund
      calls: [{name: price, returns: 10}]
      expect: {pauses: true, declines: false, message: "Refund 10?", effects: [{name: hold}]}
    - user: "yes"
      expect: {pauses: false, effects: [{name: refund, args: {amount: 10}}]}
"""


@pytest.fixture
def shapes(project):
    (project.folder / "migration.py").write_text(APP)
    project.cases.write_text(CASES)
    return project


def test_a_case_can_expect_a_hop_a_decline_and_a_pause(shapes):
    result = shapes.run("golden")
    assert "2 passed, 0 failed" in result.stdout
    assert [case["plays"] for case in shapes.json("golden")["cases"]] == [["legacy", "graph"]] * 2


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('raise Decline("only refunds are ported")', 'return {"outcome": f"It costs {amount}."}', "declines"),
        ('interrupt(f"Refund {amount}?")', 'return {"outcome": f"Refund {amount}?"}', "pauses"),
        (
            'return Continue("ORDERS")',
            'return {"message": "It costs 10.", "next_state": "ORDERS"}',
            "continues_to",
        ),
    ],
)
def test_each_of_them_fails_when_it_does_not_happen(shapes, old, new, named):
    shapes.edit(old, new)
    result = shapes.run("golden")
    assert (result.exit_code, f"expectations: {named}" in result.stdout) == (1, True)
