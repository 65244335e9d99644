import json

import pytest

from agent_gateway.judges import Judge, Judges
from tests.gateway.template_support import settings
from turnout import Outcome
from turnout.testing import ModelError, ScriptedModel

BOTH = [("response_quality", 0.7), ("groundedness", 0.9)]
TOOLS = {"tools": [{"name": "calculator", "ok": True, "result": "2 * 3 = 6"}]}


def test_the_configured_model_scores_against_each_threshold_and_reads_no_document():
    with ScriptedModel(lambda _: '```json\n{"score": 0.8}\n```') as model:
        scores = Judges(BOTH, settings(model)).score("sou 123.456.789-09", Outcome("6", telemetry=TOOLS))
    assert [(s["score"], s["passed"], s["method"]) for s in scores] == [
        (0.8, True, "openai:test"),
        (0.8, False, "openai:test"),
    ]
    assert all("sou [cpf]" in request.messages[-1]["content"] for request in model.requests)


@pytest.mark.parametrize(
    ("reply", "delay", "why"),
    [
        (ModelError(), 0, "failed"),
        ("ótima", 0, "no score"),
        ('{"score": 8}', 0, "no score"),
        ("", 3, "within"),
    ],
)
def test_a_judge_that_could_not_run_says_so_and_has_no_score(reply, delay, why):
    with ScriptedModel([reply], delay=delay) as model:
        (score,) = Judges(BOTH[:1], settings(model), seconds=0.1 if delay else 30).score("oi", Outcome("olá"))
    assert (score["score"], score["passed"], why in score["error"]) == (None, None, True)


def test_a_judge_may_use_the_rule_read_less_or_fail_when_it_cannot_run():
    panel = [Judge("groundedness", 1, by_rule=True), Judge("tone", 0, fail_closed=True, max_context_chars=5)]
    with ScriptedModel(["no figure"]) as model:
        rule, tone = Judges(panel, settings(model)).score("2 x 3", Outcome("6", telemetry=TOOLS))
    assert (rule["passed"], rule["method"][:4]) == (True, "rule")
    assert (tone["score"], tone["passed"]) == (None, False)
    (request,) = model.requests
    assert json.loads(request.messages[-1]["content"])["tool_results"] == ["2 * 3"]


@pytest.mark.parametrize(("reply", "share"), [("Dá 6.", 1), ("Dá 6 ou 7.", 0.5), ("Olá!", None)])
def test_with_the_scripted_model_only_a_labelled_rule_scores(reply, share):
    quality, grounded = Judges(BOTH, settings()).score("2 x 3", Outcome(reply, telemetry=TOOLS))
    assert (quality["score"], "scripted" in quality["error"]) == (None, True)
    assert grounded["score"] == share
    assert "rule" in (grounded["method"] or grounded["error"])
