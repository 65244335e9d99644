"""`expect: {judge: ...}`: G-Eval on any OpenAI-compatible endpoint."""

from deepeval import test_case as test_cases
from deepeval.metrics import GEval
from deepeval.models import LocalModel
from deepeval.test_case import LLMTestCase

from turnout._release.config import JudgeSettings
from turnout._release.judges.endpoint import TIMEOUT_SECONDS, configured

_UNCONFIGURED = (
    "no judge model is configured. Set model and url under [judge] in turnout.toml, "
    "or TURNOUT_JUDGE_MODEL and TURNOUT_JUDGE_URL."
)


def judge_turn(test_case: LLMTestCase, criteria: str, settings: JudgeSettings) -> str | None:
    """Why the turn fails its judgement, or None if it passes. A judge that cannot run fails it."""
    endpoint = configured(settings)
    if not (endpoint and endpoint.model and endpoint.url):
        return _UNCONFIGURED
    model = endpoint.model
    # deepeval 4 renamed this enum.
    fields = getattr(test_cases, "SingleTurnParams", None) or test_cases.LLMTestCaseParams
    # The client insists on a key even where the server wants none.
    api_key = endpoint.api_key or "none"
    try:
        metric = GEval(
            name="judge",
            # Given as the step itself, the criteria are not reworded by a model on each run.
            evaluation_steps=[criteria],
            evaluation_params=[fields.INPUT, fields.ACTUAL_OUTPUT],
            model=LocalModel(model=model, base_url=endpoint.url, api_key=api_key, timeout=TIMEOUT_SECONDS),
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
