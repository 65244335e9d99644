"""Whether two replies tell the customer the same thing."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from turnout._core.errors import TurnoutError
from turnout._parity.facts import amounts_differ
from turnout._release.config import JudgeSettings
from turnout._release.judges import endpoint, local
from turnout._release.judges.reader import Reader

NO_JUDGE = (
    'there is no judge. Install turnout with its "judge" extra, or set model and url under [judge] in '
    "turnout.toml."
)


class JudgeUnavailable(TurnoutError):
    """The judge gave no verdict, which is evidence neither way."""


class Judge:
    """`name` is the model's. A pair gets one verdict, however often it is asked about."""

    def __init__(self, name: str, ask: Callable[[str, str], bool]) -> None:
        self.name = name
        self._ask = ask
        self._verdicts: dict[tuple[str, str], bool] = {}

    def same_meaning(self, legacy: str, graph: str) -> bool:
        """No model is asked about equal texts, an empty one, or amounts of money that differ."""
        if legacy.split() == graph.split():
            return True
        if not (legacy.strip() and graph.strip()) or amounts_differ(legacy, graph):
            return False
        if (legacy, graph) not in self._verdicts:
            try:
                self._verdicts[legacy, graph] = self._ask(legacy, graph)
            except Exception as error:
                why = error if isinstance(error, TurnoutError) else f"{type(error).__name__}: {error}"
                raise JudgeUnavailable(f'the judge "{self.name}" could not run: {why}') from error
        return self._verdicts[legacy, graph]


def open_judge(settings: JudgeSettings) -> Judge | None:
    """The endpoint if one is set, or else the local model if its extra is installed. It loads nothing."""
    if remote := endpoint.configured(settings):
        return Judge(remote.model or "[judge]", partial(endpoint.same_meaning, remote))
    if find_spec("torch") and find_spec("transformers"):
        reader = Reader(settings.local_model, settings.sentence_model)
        return Judge(settings.local_model, partial(local.same_meaning, reader))
    return None
