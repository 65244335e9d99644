"""One agent's guardrails, in the order in which they run."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from agent_gateway.guardrails.claims import claims_too_much
from agent_gateway.guardrails.personal import mask_personal
from agent_gateway.wording import fold
from service_commons.replies import too_long
from turnout import ConfigError, Outcome

STAGES = {"input": ("INPUT_SIZE", "MSK", "VLOOP"), "output": ("REVPREC", "MSK")}
MAX_CHARACTERS = 4096

_REPEATS = 3
_STUCK = "Parece que estamos repetindo a mesma conversa. Pode dizer de outro jeito o que você precisa?"
_UNCONFIRMED = "Não posso confirmar essa ação, pois não tenho registro dela. Diga o que você precisa."


class Checked(NamedTuple):
    """`text` is what may go on. With a `reply`, the customer gets that in place of the agent's answer."""

    text: str
    reply: str | None
    results: list[dict[str, Any]]

    def triggered(self, code: str) -> bool:
        return any(result["code"] == code and result["triggered"] for result in self.results)


class Guardrails:
    """`reads` are the masking kinds that the agent's job needs, which MSK leaves."""

    def __init__(
        self, input_codes: Iterable[str], output_codes: Iterable[str], reads: Iterable[str] = ()
    ) -> None:
        self._codes = {"input": frozenset(input_codes), "output": frozenset(output_codes)}
        self._reads = frozenset(reads)
        for stage, known in STAGES.items():
            if wrong := self._codes[stage].difference(known):
                raise ConfigError(f"{min(wrong)} is not an {stage} guardrail. Use {', '.join(known)}.")

    def check_input(self, text: str, history: Sequence[Mapping[str, Any]] = ()) -> Checked:
        """A message that is too long is dropped unread, so the other guardrails give it no result."""
        seen = {"INPUT_SIZE": "INPUT_SIZE" in self._codes["input"] and len(text) > MAX_CHARACTERS}
        if seen["INPUT_SIZE"]:
            return Checked("", too_long(MAX_CHARACTERS), self._results("input", seen))
        masked = mask_personal(text, self._reads) if "MSK" in self._codes["input"] else text
        stuck = "VLOOP" in self._codes["input"] and _is_stuck(masked, history)
        seen |= {"MSK": masked != text, "VLOOP": stuck}
        return Checked(masked, _STUCK if stuck else None, self._results("input", seen))

    def check_output(self, outcome: Outcome) -> Checked:
        """`text` is always what to send."""
        untrue = "REVPREC" in self._codes["output"] and claims_too_much(outcome)
        masked = text = _UNCONFIRMED if untrue else outcome.message
        if "MSK" in self._codes["output"]:
            tools = outcome.telemetry.get("tools", ())
            computed = [tool["result"] for tool in tools if tool["name"] == "calculator" and tool["ok"]]
            masked = mask_personal(text, self._reads, computed)
        results = self._results("output", {"REVPREC": untrue, "MSK": masked != text})
        return Checked(masked, masked if untrue else None, results)

    def _results(self, stage: str, seen: Mapping[str, bool]) -> list[dict[str, Any]]:
        enabled = self._codes[stage]
        return [{"code": code, "stage": stage, "triggered": seen[code]} for code in seen if code in enabled]


def _is_stuck(text: str, history: Sequence[Mapping[str, Any]]) -> bool:
    """Whether this message got one and the same reply in each of the last turns."""
    said = _words(text)
    if not said or re.search(r"\b(atendente|humano|pessoa)\b", said):
        return False  # a file with no caption, or a call for a person
    last = [(entry["role"], _words(entry["content"])) for entry in history[-2 * _REPEATS :]]
    return bool(last) and last == [("user", said), ("assistant", last[-1][1])] * _REPEATS


def _words(text: str) -> str:
    return " ".join(fold(text).split()).strip(".!? ")
