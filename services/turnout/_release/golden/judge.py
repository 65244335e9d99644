"""`expect: {judge: ...}`: G-Eval on any OpenAI-compatible endpoint."""

import os

from deepeval import test_case as test_cases
from deepeval.metrics import GEval
from deepeval.models import LocalModel
from deepeval.test_case import LLMTestCase

from turnout._release.config import JudgeSettings

_TIMEOUT_SECONDS = 60
_UNCONFIGURED = (
    "no judge model is configured. Set model and url under [judge] in turnout.toml, "
    "or TURNOUT_JUDGE_MODEL and TURNOUT_JUDGE_URL."
)


def judge_turn(test_case: LLMTestCase, criteria: str, settings: JudgeSettings) -> str | None:
    """Why the turn fails its judgement, or None if it passes. A judge that cannot run fails it."""
    model = os.environ.get("TURNOUT_JUDGE_MODEL") or settings.model
    url = os.environ.get("TURNOUT_JUDGE_URL") or settings.url
    if not (model and url):
        return _UNCONFIGURED
    # deepeval 4 renamed this enum.
    fields = getattr(test_cases, "SingleTurnParams", None) or test_cases.LLMTestCaseParams
    # The client insists on a key even where the server wants none.
    api_key = os.environ.get("TURNOUT_JUDGE_API_KEY") or "none"
    try:
        metric = GEval(
            name="judge",
            # Given as the step itself, the criteria are not reworded by a model on each run.
            evaluation_steps=[criteria],
            evaluation_params=[fields.INPUT, fields.ACTUAL_OUTPUT],
            model=LocalModel(model=model, base_url=url, api_key=api_key, timeout=_TIMEOUT_SECONDS),
            threshold=settings.threshold,
            async_mode=False,
        )
        score = metric.measure(test_case)
    except Exception as error:  # noqa: BLE001 - whatever stops the judge fails the turn
        return f'"{model}" could not run: {type(error).__name__}: {error}'
    if not 0 <= score <= 1:
        return f'"{model}" gave a score outside its scale of 0 to 10.'
    if metric.is_successful():
        return None
    return f'"{model}" scored {score:.2f}, below {settings.threshold}, on "{criteria}": {metric.reason}'
