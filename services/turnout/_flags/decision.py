"""The one rule: the most cautious value wins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from turnout._core.outcome import Reason
from turnout._core.turn import ConversationKey
from turnout._flags.values import CAUTION, MASTER_FLAG, OFF, Mode, Rule, flag_name, parse, position


@dataclass(frozen=True, slots=True)
class Decision:
    """Which engine a turn goes to, and why.

    `flag`, `source` and `value` are the opinion that decided; `source` is None when nobody has one. `share`
    is the fraction in force when a share decided, whether this conversation is inside it or not, and
    `by_rule` says that a selector singled out its tenant or agent. `is_control` marks a canary's legacy
    arm: a conversation that only the share left out.
    """

    mode: Mode
    reason: Reason
    flag: str | None = None
    source: str | None = None
    value: str | None = None
    share: float | None = None
    by_rule: bool = False
    is_control: bool = False


@dataclass(frozen=True, slots=True)
class Opinion:
    """What one source says about one flag. `answered` is False for the `false` of a source never read."""

    flag: str
    source: str
    value: str
    answered: bool = True

    def __str__(self) -> str:
        if not self.answered:
            return f"{self.source}, which has never answered"
        return f"{self.flag}={self.value} ({self.source})"

    @property
    def valid(self) -> bool:
        return parse(self.value) is not None

    def rule_for(self, key: ConversationKey) -> Rule:
        return next((rule for rule in parse(self.value) or () if rule.matches(key)), OFF)


def decide(opinions: Sequence[Opinion], key: ConversationKey, state: str) -> Decision:
    """The decision that these opinions add up to for one conversation."""
    decisions = [_decide_alone(opinion, key, state) for opinion in opinions]
    if all(decision.flag == MASTER_FLAG for decision in decisions):
        # The master switch only ever holds back.
        decisions = [decision for decision in decisions if decision.mode == "legacy"]
    decision = min(decisions, key=_boldness, default=Decision("legacy", "flag_off", flag_name(state)))
    if decision.mode == "legacy" and decision.share:
        asked = [(opinion.flag, opinion.rule_for(key).mode) for opinion in opinions]
        if all(mode == "graph" for _, mode in asked) and any(flag != MASTER_FLAG for flag, _ in asked):
            return replace(decision, is_control=True)
    return decision


def _decide_alone(opinion: Opinion, key: ConversationKey, state: str) -> Decision:
    rule = opinion.rule_for(key)
    mode: Mode = rule.mode if rule.share is None or position(key, state) < rule.share else "legacy"
    reason: Reason
    if not opinion.valid:
        reason = "invalid_flag"
    elif mode == "legacy":
        reason = "disabled" if opinion.flag == MASTER_FLAG else "flag_off"
    elif mode == "shadow":
        reason = "shadow"
    else:
        reason = "flag_on" if rule.share in (None, 1) else "canary"
    return Decision(mode, reason, opinion.flag, opinion.source, opinion.value, rule.share, rule.selective)


def _boldness(decision: Decision) -> tuple[int, int, float, bool]:
    """Among opinions with the same mode, the one that an operator most needs to see comes first."""
    urgency = {"disabled": 0, "invalid_flag": 1}.get(decision.reason, 2)
    everyone = 0.0 if decision.mode == "legacy" else 1.0
    share = everyone if decision.share is None else decision.share
    return CAUTION[decision.mode], urgency, share, decision.flag == MASTER_FLAG
