"""What a campaign prints, and its verdict."""

from collections import Counter

from scripts.chaos.checker import Evidence, check
from scripts.chaos.faults import KINDS


def report(seen: Evidence, happened: Counter[str], turns: int) -> bool:
    """Print the figures. True if the turns were played, every kind happened and every check holds."""
    last = {(turn["conversation"], turn["id"]): turn for turn in seen.heard}.values()
    engines = Counter(turn["engine"] for turn in last if turn["result"] == "answered")
    failed = Counter(turn["result"] for turn in last)
    charges = seen.asaas["charges"]
    bare = sum(charge["externalReference"].startswith("order-") for charge in charges)
    [(compared,)] = seen.rows("SELECT coalesce(sum(total), 0) FROM turnout_hours WHERE engine = 'shadow'")
    needed = {
        "turns answered by a graph": engines["graph"],
        "turns answered by legacy": engines["legacy"],
        "turns answered by legacy after a failed graph": engines["fallback"],
        "codes sent": len(seen.codes),
        "subaccounts opened": len(seen.asaas["accounts"]),
        "PIX charges made": len(charges) - bare,
        "PIX charges paid": sum(charge["status"] == "RECEIVED" for charge in charges),
        "bare charges made": bare,
        **{kind.label: happened[name] for name, kind in KINDS.items()},
    }
    others = {
        "turns in shadow": compared,
        "calls of the scripted model": happened["model"],
        "turns that failed and went to a person": failed["handed over"],
        'turns that ended on "try again"': failed["try again"],
    }
    short = len(last) < turns
    print(f"{len(last):>7,}  turns by simulated customers{'  TOO FEW' if short else ''}")
    for label, number in (needed | others).items():
        print(f"{number:>7,}  {label}{'  NEVER HAPPENED' if label in needed and not number else ''}")
    verdicts = check(seen)
    for name, violations in verdicts.items():
        detail = f": {len(violations)}, such as {violations[0]}" if violations else ""
        print(f"{'FAILED' if violations else 'ok':>7}  {name}{detail}")
    return not short and all(needed.values()) and not any(verdicts.values())
