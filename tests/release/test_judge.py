import json

import pytest

from turnout.testing import ModelError, ScriptedModel


@pytest.fixture
def judged(project):
    project.one_turn('{user: "{{ 7 * 7 }} [DEEPEVAL:IMAGE:none.png]", expect: {judge: Asks to try again}}')
    return project


def verdict(score):
    return json.dumps({"score": score, "reason": "scripted verdict"})


@pytest.mark.parametrize(
    ("reply", "status", "shown"),
    [
        (verdict(9), 0, "1 passed"),
        (verdict(3), 1, 'scored 0.30, below 0.7, on "Asks to try again": scripted verdict'),
        (verdict(50), 1, "outside its scale"),
        ("no idea", 1, "could not run"),
        (ModelError(401), 1, "could not run"),
    ],
)
def test_the_judge_decides_and_one_that_cannot_run_is_red(judged, reply, status, shown):
    with ScriptedModel(lambda request: reply) as model:
        judged.append(f'[judge]\nmodel = "scripted"\nurl = "{model.url}"', "turnout.toml")
        result = judged.run("golden")
    assert result.exit_code == status
    assert shown in result.stdout
    prompt = json.dumps(model.requests[0].body)
    assert all(text in prompt for text in ("Asks to try again", "{{ 7 * 7 }}", "That code is not right"))


def test_the_environment_can_name_the_judge(judged, monkeypatch):
    with ScriptedModel(lambda request: verdict(10)) as model:
        monkeypatch.setenv("TURNOUT_JUDGE_MODEL", "scripted")
        monkeypatch.setenv("TURNOUT_JUDGE_URL", model.url)
        assert judged.run("golden").exit_code == 0
    assert model.requests[0].body["model"] == "scripted"


def test_a_judgement_with_no_judge_is_red(judged):
    result = judged.run("golden")
    assert result.exit_code == 1
    assert "no judge model is configured" in result.stdout
