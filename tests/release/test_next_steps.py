"""What `turnout gate` and `promote` tell the operator to do."""

import re
import shutil
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from tests.release.test_gate import world  # noqa: F401
from turnout._cli.app import app as cli
from turnout.release import Check


@pytest.mark.parametrize(("result", "next_step"), [("hold", None), ("fail", ""), ("pass", "Wait.")])
def test_a_check_has_a_next_step_unless_it_passes(result, next_step):
    with pytest.raises(ValueError, match="next step"):
        Check("stable", "AUTH", result, "3 turns", next_step)


def test_the_text_gives_the_next_step_under_each_check_that_did_not_pass(world):  # noqa: F811
    shown = CliRunner().invoke(cli, ["gate", "2"]).stdout
    steps = [check["next_step"] for check in world.run("gate", "2")[1]["checks"] if check["result"] != "pass"]
    assert re.findall(r"(?m)^(?:HOLD|FAIL) .*\n +Next: (.*)", shown) == steps
    assert "`turnout promote AUTH`" in steps[0]


@pytest.mark.parametrize(("on_legacy", "hours_to_go"), [(0, 14), (1, 37)])
def test_a_hold_on_stable_gives_the_hour_at_which_it_can_pass(world, on_legacy, hours_to_go):  # noqa: F811
    began = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    world.talk(on_legacy, seconds=(datetime.now(UTC) - began).total_seconds() + 11.5 * 3600)
    world.run("set", "AUTH", "true")
    world.talk(5, seconds=(datetime.now(UTC) - began).total_seconds() + 10.5 * 3600)
    (stable,) = (check for check in world.run("gate", "2")[1]["checks"] if check["name"] == "stable")
    earliest = datetime.fromtimestamp(began.timestamp() + hours_to_go * 3600, UTC)
    assert stable["next_step"].endswith(f"can pass is {earliest:%Y-%m-%d %H:%M} UTC.")


def test_a_promotion_that_waits_for_traffic_says_that_the_golden_suite_is_missing(world):  # noqa: F811
    world.run("set", "AUTH", "shadow")
    shutil.rmtree(world.folder / "golden")
    checks = world.run("promote", "AUTH")[1]["checks"]
    assert {check["name"]: check["result"] for check in checks} == {"shadow": "hold", "golden suite": "fail"}
