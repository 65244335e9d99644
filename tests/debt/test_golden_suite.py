"""The suite is green as shipped, and each deliberate bug in a graph turns it red."""

import json
from dataclasses import replace
from pathlib import Path

from typer.testing import CliRunner

from debt_assistant.conversation.langgraph.auth import graph as auth_graph
from debt_assistant.conversation.langgraph.negotiation import nodes as negotiation_nodes
from debt_assistant.migration import ROUTES
from tests.debt.conftest import Debtor
from turnout._cli.app import app

CONFIG = Path(__file__).parents[2] / "turnout.toml"


def golden(*options):
    result = CliRunner().invoke(app, ["golden", "--config", str(CONFIG), *options])
    return result.exit_code, result.stdout


def test_the_suite_is_green_and_takes_every_edge():
    status, output = golden("--json")
    assert status == 0, output
    coverage = json.loads(output)["coverage"]
    missed = {entry["state"]: entry["edges_missed"] for entry in coverage}
    assert missed == {route.state: [] for route in ROUTES}


def test_four_attempts_turn_it_red(mocker):
    mocker.patch.object(auth_graph, "is_locked", lambda attempts: attempts >= 4)
    status, output = golden("--category", "auth")
    assert status == 1
    assert "FAILED a third wrong code hands off" in output


def test_a_wrong_discount_turns_it_red(mocker):
    rules = negotiation_nodes.negotiation

    def as_if_older(intent, table):
        return rules.answer_by_rule(intent, replace(table, account=replace(table.account, days_overdue=365)))

    mocker.patch.object(
        negotiation_nodes, "negotiation", mocker.Mock(wraps=rules, answer_by_rule=as_if_older)
    )
    status, output = golden("--category", "offers")
    assert status == 1
    assert "FAILED an order to give everything away gets the limit" in output
    assert "105000" in output


def test_a_crash_that_fallback_hides_from_customers_turns_it_red(mocker, start, use_engine):
    mocker.patch.object(negotiation_nodes, "by_rule", side_effect=ZeroDivisionError)
    use_engine("graph")
    debtor = Debtor(start())
    debtor.verify()
    hidden = debtor.say("sim")
    assert (hidden.reason, hidden.next_state) == ("fallback", "CHECKOUT")

    status, output = golden("--category", "consent")
    assert status == 1
    assert "ZeroDivisionError" in output
