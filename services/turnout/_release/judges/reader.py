"""The two models of the local judge. PyTorch is imported only when one is first needed."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from turnout._core.errors import ConfigError, TurnoutError
from turnout._release.judges.courtesies import COURTESIES, STATEMENTS
from turnout._runtime.extras import require_extra

_MAX_TOKENS = 512
_BATCH = 16
_RIDGE = 0.5


class Inference(NamedTuple):
    """The probabilities that a premise entails a sentence, and that it contradicts it."""

    entails: float
    contradicts: float


class Reader:
    """Each model is a name on the Hugging Face hub, or a folder."""

    def __init__(self, entailment_model: str, sentence_model: str) -> None:
        self._entailment_model = entailment_model
        self._sentence_model = sentence_model

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """For each premise and sentence."""
        tokenizer, model = _load(self._entailment_model, "AutoModelForSequenceClassification")
        labels = {label.lower(): at for at, label in model.config.id2label.items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise ConfigError('its labels are not "entailment", "neutral" and "contradiction".')
        found = []
        for start in range(0, len(pairs), _BATCH):
            tokens = tokenizer(list(pairs[start : start + _BATCH]), padding=True, return_tensors="pt")
            if tokens["input_ids"].shape[1] > _MAX_TOKENS:
                raise TurnoutError(f"a passage is longer than {_MAX_TOKENS} tokens.")
            for scores in model(**tokens).logits.softmax(1).tolist():
                found.append(Inference(scores[labels["entailment"]], scores[labels["contradiction"]]))
        return found

    def likeness(self, sentence: str, others: Sequence[str]) -> list[float]:
        """Up to 1, for each of the others. A sentence and its negation are much alike."""
        vectors = self._embed([sentence, *others])
        return list(map(float, vectors[1:] @ vectors[0]))

    def courtesy(self, sentences: Sequence[str]) -> list[float]:
        """About 1 for a courtesy and -1 for a statement: by a line through the examples, and the nearest."""
        torch = require_extra("judge", "torch")
        examples, count = self._embed([*COURTESIES, *STATEMENTS]), len(COURTESIES)
        labels = torch.tensor([1.0] * count + [-1.0] * len(STATEMENTS))
        weights = torch.linalg.solve(examples @ examples.T + _RIDGE * torch.eye(len(labels)), labels)
        alike = self._embed(sentences) @ examples.T
        lead = alike[:, :count].amax(1) - alike[:, count:].amax(1)
        return list(map(float, alike @ weights + 2 * lead))

    def _embed(self, sentences: Sequence[str]) -> Any:
        """A row of length 1 for each."""
        torch = require_extra("judge", "torch")
        return torch.stack([_vector(self._sentence_model, sentence) for sentence in sentences])


@lru_cache(maxsize=4096)
def _vector(name: str, sentence: str) -> Any:
    tokenizer, model = _load(name, "AutoModel")
    total = model(**tokenizer(sentence, truncation=True, return_tensors="pt")).last_hidden_state[0].sum(0)
    return total / total.norm()


@cache
def _load(name: str, kind: str) -> tuple[Any, Any]:
    transformers = require_extra("judge", "transformers")
    # Weights that are stored in half precision would be many times slower on a CPU.
    model = getattr(transformers, kind).from_pretrained(name, dtype="float32", use_safetensors=True)
    return transformers.AutoTokenizer.from_pretrained(name), model.requires_grad_(False)
