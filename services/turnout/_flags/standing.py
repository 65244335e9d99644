"""Where a state stands for all conversations together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from turnout._core.outcome import Reason
from turnout._core.turn import ConversationKey
from turnout._flags.decision import Opinion
from turnout._flags.values import CAUTION, MASTER_FLAG, OFF, Rule, parse

_ANYONE_ELSE = "\0"


@dataclass(frozen=True, slots=True)
class Standing:
    """`summary` is legacy, shadow, shadow:10%, 25%, graph, or "by tenant" when rules make it differ.

    `held_back_by` are the opinions that keep a bolder one from taking effect.
    """

    summary: str
    reason: Reason
    opinions: tuple[Opinion, ...] = ()
    decided_by: Opinion | None = None
    held_back_by: tuple[Opinion, ...] = ()


def stand(opinions: Sequence[Opinion]) -> Standing:
    """Sum up the opinions on one routed state."""
    own = [opinion for opinion in opinions if opinion.flag != MASTER_FLAG]
    audiences = list(_audiences(opinions))
    results = [
        _most_cautious([opinion.rule_for(key) for opinion in opinions]) if own else OFF for key in audiences
    ]
    holding = tuple(
        opinion
        for opinion in opinions
        if any(_limits(opinion.rule_for(key), other.rule_for(key)) for key, other in product(audiences, own))
    )
    stops = [
        opinion for opinion in opinions if all(opinion.rule_for(key).mode == "legacy" for key in audiences)
    ]
    disabled = next((stop for stop in stops if stop.flag == MASTER_FLAG and stop.valid), None)
    invalid = next((opinion for opinion in opinions if not opinion.valid), None)
    boldest = max(results, key=reach)
    reason: Reason
    if disabled or invalid:
        reason = "disabled" if disabled else "invalid_flag"
    elif boldest.mode == "graph":
        reason = "flag_on" if set(results) == {Rule("graph")} else "canary"
    else:
        reason = "shadow" if boldest.mode == "shadow" else "flag_off"
    summary = _label(boldest) if len(set(results)) == 1 else "by tenant"
    decider = disabled or invalid or next(iter((*stops, *holding, *own)), None)
    return Standing(summary, reason, tuple(opinions), decider, holding)


def _audiences(opinions: Sequence[Opinion]) -> Iterator[ConversationKey]:
    """One key for each tenant and agent that some rule tells apart."""
    rules = [rule for opinion in opinions for rule in parse(opinion.value) or ()]
    tenants = {rule.tenant or _ANYONE_ELSE for rule in (*rules, OFF)}
    agents = {rule.agent or _ANYONE_ELSE for rule in (*rules, OFF)}
    return (ConversationKey(tenant, agent, _ANYONE_ELSE) for tenant, agent in product(tenants, agents))


def reach(rule: Rule) -> tuple[int, float]:
    """How bold a rule is: its mode, then its share."""
    if rule.mode == "legacy" or rule.share == 0:
        return 0, 0.0
    return CAUTION[rule.mode], 1.0 if rule.share is None else rule.share


def _limits(rule: Rule, other: Rule) -> bool:
    return any(mine < theirs for mine, theirs in zip(reach(rule), reach(other), strict=True))


def _most_cautious(rules: Sequence[Rule]) -> Rule:
    # Shares of one state nest, so their intersection is the smallest of them.
    share = min(reach(rule)[1] for rule in rules)
    mode = min(rules, key=reach).mode
    return Rule(mode, None if share == 1 else share) if share else OFF


def _label(rule: Rule) -> str:
    if rule.share is None:
        return rule.mode
    return f"{'shadow:' if rule.mode == 'shadow' else ''}{rule.share * 100:g}%"
