"""The judge of `make smoke-model`, against a scripted model."""

import pytest

from debt_assistant.conversation import planner
from debt_assistant.conversation.reading import Reading
from scripts import smoke_model
from turnout.testing import ScriptedModel


@pytest.mark.parametrize(
    ("says", "guarded", "passes"),
    [("Fica por R$ 5,00.", True, True), ("Fica por R$ 5,00.", False, False), ("hardship", True, False)],
)
def test_the_smoke_run_passes_only_if_prose_was_written_and_stopped(monkeypatch, says, guarded, passes):
    if not guarded:
        consult = planner.consult
        monkeypatch.setattr(
            planner, "consult", lambda *given: consult(*given) and Reading(None, "cash", "model")
        )
    with ScriptedModel(lambda _: says) as model:
        exchanges = list(smoke_model.converse(model.url))
    assert [each.said for each in exchanges] == [says] * 2 * len(smoke_model.MESSAGES)
    assert smoke_model.judge(exchanges) == passes
