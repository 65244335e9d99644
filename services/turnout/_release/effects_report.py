"""What is said of an effect in doubt and of settling it: by `turnout effects`, and by the console."""

from __future__ import annotations

import json
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from turnout._core.errors import ConfigError
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._store.doubts import Doubt, Settlement

_CAUSES = {
    "raised": "it ended without saying whether it acted",
    "worker_silent": "its worker is silent, and may only be paused",
    "worker_gone": "its worker is gone",
    "owed": "a turn that was decided failed before performing it",
}


def describe_doubt(doubt: Doubt) -> dict[str, str]:
    """What an operator needs in order to look the call up at its provider, by label."""
    return {
        "conversation": f"{doubt.conversation} (dispatcher {doubt.dispatcher})",
        "message id": doubt.message_id or "-",
        "arguments": json.dumps(doubt.arguments, ensure_ascii=False),
        "idempotency key": doubt.idempotency_key or "-",
        "age": str(timedelta(seconds=int(doubt.age_seconds))),
        "cause": doubt.error or _CAUSES[doubt.cause],
    }


def parse_result(result: str | None, *, performed: bool) -> Any:
    """The result that an operator typed, if any."""
    if result is None:
        return None
    if not performed:
        raise ConfigError("A call that was not performed has no result. Leave the result out.")
    try:
        return json.loads(result)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f'The result is not JSON: {error}. Text needs quotes, as in "pay-1".') from None


def print_settlement(out: Output, settled: Settlement, *, has_result: bool, store_option: str = "") -> None:
    out.line(f"{settled.name} in {settled.conversation} is settled as {settled.status.replace('_', ' ')}.")
    amend = f"turnout effects {settled.id[:12]} --performed --result JSON --reason TEXT"
    if has_result:
        out.line(f"It is no longer listed. To correct its result, run `{amend} --replace{store_option}`.")
    elif settled.status == "performed":
        out.line(f"A turn that asks for its result gets None. If it needs more, run `{amend}{store_option}`.")
    if settled.may_wake:
        risk = " With a retry, it would then happen twice." if settled.status == "not_performed" else ""
        out.line(
            f"Its worker may only be paused, and could still finish the call.{risk} Stop that worker.",
            "yellow",
        )
