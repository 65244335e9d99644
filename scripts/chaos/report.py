"""What a campaign prints, and its verdict."""

from collections import Counter

from scripts.chaos.checker import Evidence, check
from scripts.chaos.faults import KINDS


def report(seen: Evidence, happened: Counter[str], turns: int) -> bool:
    """Print the figures. True if the turns were played, every kind happened and every check holds."""
    last = {(turn["conversation"], turn["id"]): turn for turn in seen.heard}.values()
    engines = Counter(turn["engine"] for turn in last if turn["result"] == "answered")
    failed = Counter(turn["result"] for turn in last)
    pix = seen.charges(bare=False)
    shadow = Counter(
        dict(seen.rows("SELECT reason, sum(total) FROM turnout_hours WHERE engine = 'shadow' GROUP BY 1"))
    )
    needed = {
        "turns answered by a graph": engines["graph"],
        "turns answered by legacy": engines["legacy"],
        "turns answered by legacy after a failed graph": engines["fallback"],
        "turns answered by legacy after a decline": engines["declined"],
        "streams read to their end": len(seen.streams()),
        "streams with a reset": sum(None in turn["tokens"] for turn in seen.streams()),
        "questions asked by a paused graph": sum(turn.get("paused", False) for turn in last),
        "bookings approved": len(seen.bookings()),
        "shadow runs that matched": shadow["match"],
        "shadow runs that differed": shadow["differ"],
        "codes sent": len(seen.codes),
        "subaccounts opened": len(seen.asaas["accounts"]),
        "PIX charges made": len(pix),
        "PIX charges paid": sum(charge["status"] == "RECEIVED" for charge in pix),
        "bare charges made": len(seen.charges(bare=True)),
        "items of baskets charged": len(seen.items()),
        "webhooks that got 200": sum(event["status"] == 200 for event in seen.asaas["deliveries"]),
        "graphs crashed by a bad release": happened["bad_graph"],
        **{kind.label: happened[name] for name, kind in KINDS.items()},
        "deliveries that failed while Postgres was still paused": happened["failed_while_paused"],
        "messages answered by the release after their charge's": happened["old_key_honoured"],
        "deliveries refused for a renamed charge": happened["rename_refused"],
    }
    others = {
        "other rollbacks by the guard": happened["other_rollback"],
        "calls of the scripted model": happened["model"],
        "turns that failed and went to a person": failed["handed over"],
        'turns that ended on "try again"': failed["try again"],
        "approvals refused for a rival's": failed["refused"],
        "messages whose every delivery failed": happened["gave_up"],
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
