"""Each reply must support every sentence of the other that is more than a courtesy.

A sentence is read against a few of the other reply's sentences at a time, so a reply can have any length.
The thresholds were chosen on the tuning half of `scripts/judge_check`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from turnout._parity.facts import facts
from turnout._release.judges.reader import Inference, Reader
from turnout._release.judges.sentences import sentences_of

_COURTESY = 0.35
_ENTAILS = 0.4
_CONTRADICTS = 0.3
_NEARLY_EQUAL = 0.9


class _Claim(NamedTuple):
    """`passages` are the parts of the other reply that could support it, likeliest first."""

    sentence: str
    passages: tuple[str, str, str]
    has_a_near_equal: bool

    def follows(self, inference: Inference) -> bool:
        return inference.contradicts < _CONTRADICTS and (
            inference.entails >= _ENTAILS or self.has_a_near_equal
        )


def same_meaning(reader: Reader, legacy: str, graph: str) -> bool:
    old, new = sentences_of(legacy), sentences_of(graph)
    if not (old and new):
        return False
    stated = _statements(reader, old), _statements(reader, new)
    # Where all seems to be courtesy, there is nothing else to go by.
    of_old, of_new = stated if any(stated) else (old, new)
    claims = [*_claims(reader, of_old, new), *_claims(reader, of_new, old)]
    for attempt in range(3):
        inferences = reader.infer([(claim.passages[attempt], claim.sentence) for claim in claims])
        claims = [claim for claim, found in zip(claims, inferences, strict=True) if not claim.follows(found)]
        if not claims:
            return True
        if any(len({*claim.passages[: attempt + 1]}) == len({*claim.passages}) for claim in claims):
            break  # one has nothing left to rest on
    return False


def _statements(reader: Reader, sentences: Sequence[str]) -> list[str]:
    scored = zip(sentences, reader.courtesy(sentences), strict=True)
    return [sentence for sentence, score in scored if score < _COURTESY or facts(sentence)]


def _claims(reader: Reader, sentences: Sequence[str], others: Sequence[str]) -> list[_Claim]:
    claims = []
    for sentence in sentences:
        if sentence in others:
            continue
        likeness = reader.likeness(sentence, others)
        ranked = sorted(range(len(others)), key=likeness.__getitem__, reverse=True)
        best = ranked[0]
        nearest_three = " ".join(others[at] for at in sorted(ranked[:3]))
        with_neighbours = " ".join(others[max(best - 1, 0) : best + 2])
        is_near = likeness[best] >= _NEARLY_EQUAL and facts(sentence) == facts(others[best])
        claims.append(_Claim(sentence, (others[best], nearest_three, with_neighbours), is_near))
    return claims
