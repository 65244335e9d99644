"""An entailment model on this machine. PyTorch is imported only for the first verdict."""

from functools import cache
from typing import Any

from turnout._core.errors import TurnoutError
from turnout._runtime.extras import require_extra

_MAX_TOKENS = 512


def same_meaning(model: str, legacy: str, graph: str) -> bool:
    """One reply entails the other, and neither contradicts the other."""
    classify = _classifier(model)
    if len(classify.tokenizer(legacy, graph)["input_ids"]) > _MAX_TOKENS:
        raise TurnoutError(f"the two replies are longer than {_MAX_TOKENS} tokens.")
    pairs = [{"text": legacy, "text_pair": graph}, {"text": graph, "text_pair": legacy}]
    labels = {found["label"].lower() for found in classify(pairs)}
    return "entailment" in labels and "contradiction" not in labels


@cache
def _classifier(model: str) -> Any:
    return require_extra("judge", "transformers").pipeline("text-classification", model=model)
