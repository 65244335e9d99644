"""What is said of a flag change: by the commands that make one, and by the console."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from turnout._flags.decision import Opinion
from turnout._flags.values import short_name
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._release.positions import Position
    from turnout._release.rollout import Rollout
    from turnout._store.fleet import Confirmation
    from turnout._store.runtime_flags import PastChange


def how_to_lift(opinion: Opinion) -> str:
    """The next step for an operator whom this opinion holds back."""
    if not opinion.answered:
        return "Make that source readable to the workers."
    return {
        "store": f"Lift it with `turnout unset {short_name(opinion.flag)}`.",
        "drill": "That is a drill, which ends by itself.",
        "env": "Remove it from the workers' environment, and restart them.",
        "file": "Remove it from the workers' flags file.",
    }.get(opinion.source, f"Change it in {opinion.source}.")


def describe_change(change: PastChange) -> str:
    if change.is_drill:
        return "held on legacy for a drill" if change.after else "drill ended"
    return f"{change.before or 'unset'} → {change.after or 'unset'}"


def rollout_json(rollout: Rollout) -> dict[str, Any]:
    return {
        "flags": rollout.values,
        "succeeded": rollout.succeeded,
        **confirmation_json(rollout.confirmation),
        "states": list(map(asdict, rollout.positions)),
        "problems": rollout.problems,
    }


def print_rollout(out: Output, rollout: Rollout) -> None:
    for flag, value in rollout.values.items():
        out.line(f"Stored {flag}={value}" if value else f"Removed {flag} from the store")
    print_confirmation(out, rollout.confirmation)
    print_result(out, rollout.positions, rollout.problems)


def confirmation_json(confirmation: Confirmation) -> dict[str, Any]:
    return {
        "workers": confirmation.workers,
        "confirmed": len(confirmation.confirmed),
        "seconds": round(confirmation.seconds, 3),
        "missing": [worker.label for worker in confirmation.missing],
        "silent": [worker.label for worker in confirmation.silent],
    }


def print_confirmation(out: Output, confirmation: Confirmation, prefix: str = "") -> None:
    if confirmation.workers:
        count = f"{len(confirmation.confirmed)} of {confirmation.workers} live workers confirmed"
        speed = f" in {confirmation.seconds:.2f} s" if confirmation.confirmed else ""
        out.line(f"{prefix}{count}{speed}.", "green" if confirmation.complete else "red")
    for worker in confirmation.silent:
        out.line(f"Not waited for: {worker.label}, silent for {worker.quiet_for:.0f} s.", "yellow")


def print_result(out: Output, positions: Iterable[Position], problems: Iterable[str]) -> None:
    for position in positions:
        standing = position.standing
        why = standing.decided_by or standing.reason
        where = f"{position.workers} worker(s) of {position.dispatcher}"
        out.line(f"{position.state} is now {standing.summary} on {where}: {why}")
    for problem in problems:
        out.line(problem, "red")
