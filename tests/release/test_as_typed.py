"""A golden case checks what its author typed."""

import pytest
from structlog.testing import capture_logs

from turnout.testing import golden_cases

SHOP = """
from dataclasses import dataclass
from decimal import Decimal
from turnout import Dispatcher, effect, query

@dataclass
class Offer:
    total: Decimal

@effect
def text(phone: str, cents: int) -> None: ...
@query
def offer() -> Offer: ...
@query
def phone() -> str: ...
@query
def rate(): ...

def legacy(turn):
    text("+5581987650001", 5)
    turn.context.update(total=Decimal("25.50"), offers=[Offer(Decimal("7.10"))], code="7", order="A #12")
    asked = {"offer": offer, "phone": phone, "rate": rate, "given": lambda: turn.context["given"]}
    return repr(asked[turn.user_input]()) if turn.user_input in asked else "Order #9999 confirmed"

dispatcher = Dispatcher(legacy)
"""


def passes(project, turn, context="{}"):
    (project.folder / "migration.py").write_text(SHOP)
    project.cases.write_text(f"- name: one\n  state: A\n  context: {context}\n  turns:\n    - {turn}\n")
    return project.json("golden")["cases"][0]["passed"]


@pytest.mark.parametrize(
    ("expect", "passed"),
    [
        ("contains: Order #4821 confirmed", False),
        ("message: Order #9999 confirmed # as before", True),
        ("context:\n          order: A #12", True),
        ("context: {total: 25.50, offers: [{total: 7.1}]}", True),
        ("context: {total: '25.50', offers: [{total: '7.10'}]}", True),
        ("context: {total: 25.51}", False),
        ("context: {code: 7}", False),
        ("effects: [{name: text, args: {phone: +5581987650001, cents: +5}}]", True),
        ("effects: [{name: text, args: {phone: +5581987650002}}]", False),
    ],
)
def test_an_expectation_loses_no_character(project, expect, passed):
    assert passes(project, f"user: buy\n      expect:\n        {expect}") is passed


@pytest.mark.parametrize(
    ("name", "returns", "received"),
    [
        ("offer", "{total: 25.50}", "Offer(total=Decimal('25.50'))"),
        ("phone", "+5581987650001", "'+5581987650001'"),
        ("rate", "[1.50, +2]", "[1.5, 2]"),
    ],
)
def test_an_answer_is_read_as_its_annotation_asks(project, name, returns, received):
    call = f"{{name: {name}, returns: {returns}}}"
    assert passes(project, f'{{user: {name}, calls: [{call}], expect: {{message: "{received}"}}}}')


def test_a_phone_in_the_context_is_text_and_other_numbers_stay_numbers(project):
    turn = """{user: given, expect: {message: "['+5581987650001', 5, 2.5]"}}"""
    assert passes(project, turn, "{given: [+5581987650001, +5, 2.50]}")


@pytest.mark.parametrize(
    ("typed", "read", "warned"),
    [
        ("pedido #4821 e #B-7", "pedido #4821 e #B-7", False),
        ("sim # 2nd try", "sim", False),
        ("sim  #2nd try", "sim", False),
        ("'sim' #2nd try", "sim", False),
        ("sim #again", "sim", True),
    ],
)
def test_comments_stay_comments(project, typed, read, warned):
    project.one_turn(
        f"user: {typed}\n      expect:\n        next_state: AUTH #2nd\n        context:\n          n: 2 #2nd"
    )
    with capture_logs() as logs:
        [step] = golden_cases()[0].script.turns
    assert (step.user, step.expect.next_state, step.expect.context) == (read, "AUTH", {"n": 2})
    assert [log["place"].endswith("auth.yaml:5") for log in logs] == [True] * warned
