"""What the rule "meaning" decides without a judge."""

from turnout._parity.facts import amounts_differ
from turnout._privacy.masking import find
from turnout._privacy.patterns import compact

_PHONE_DIGITS = 8  # without the country and the area, which a reply may leave out


def may_mean_the_same(legacy: str, graph: str) -> bool:
    """False if one is empty, if an amount of money is not in both, or if they differ in what gets masked."""
    if bool(legacy.strip()) != bool(graph.strip()):
        return False
    return not amounts_differ(legacy, graph) and not _private_values_conflict(legacy, graph)


def _private_values_conflict(legacy: str, graph: str) -> bool:
    """A judge reads masked replies, in which two phones or two PIX codes look alike."""
    old, new = _private_values(legacy), _private_values(graph)
    return bool({kind for kind, _ in old - new} & {kind for kind, _ in new - old})


def _private_values(text: str) -> set[tuple[str, str]]:
    found = ((each.kind, compact(text[each.start : each.end])) for each in find(text))
    return {(kind, value[-_PHONE_DIGITS:] if kind == "phone" else value) for kind, value in found}
