"""Finds a sensitive value again, in any spelling, where no key name gives it away."""

import re

from turnout._privacy.patterns import READABLE, Finding, compact, scan

NAME_PARTICLES = frozenset({"DA", "DAS", "DE", "DO", "DOS", "E", "EM", "OF", "THE", "LTDA", "ME", "SA"})

_MAX_ECHO = 128


class Known:
    """The values that key names gave away, looked for again in free text."""

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._prefixes: set[str] = set()

    def learn(self, kind: str, text: str) -> None:
        for spelling in _spellings(kind, text):
            if len(spelling) <= _MAX_ECHO and spelling not in self._kinds:
                self._kinds[spelling] = kind
                self._prefixes.update(spelling[: end + 1] for end in range(len(spelling)))

    def kind_of_number(self, number: int) -> str | None:
        digits = str(number)
        if digits in self._kinds or len(digits) < 11:
            return self._kinds.get(digits)
        return next((found.kind for found in scan(digits) if found.kind != READABLE), None)

    def find(self, text: str) -> list[Finding]:
        scanned = scan(text)
        findings = [found for found in scanned if found.kind != READABLE]
        if not self._kinds:
            return findings
        # A short number inside an amount or a date is a coincidence.
        readable = {at for kind, start, end in scanned if kind == READABLE for at in range(start, end)}
        findings += [
            echo
            for echo in self._echoes(text)
            if echo.start not in readable or len(compact(text[echo.start : echo.end])) >= 6
        ]
        merged: list[Finding] = []
        for found in sorted(findings, key=lambda found: (found.start, -found.end)):
            if merged and found.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(found.end, merged[-1].end))
            else:
                merged.append(found)
        return merged

    def _echoes(self, text: str) -> list[Finding]:
        words = [
            (compact(word[0]), *word.span()) for word in re.finditer(r"(?:[^\W_]|[\u0300-\u036f])+", text)
        ]
        echoes = []
        for first, (_, start, _) in enumerate(words):
            spelling = ""
            for last in range(first, min(first + _MAX_ECHO, len(words))):
                word, _, end = words[last]
                spelling += word
                if spelling not in self._prefixes:
                    break
                is_chance = (
                    last > first and len(spelling) < 6 and not re.fullmatch(r"[\d -]+", text[start:end])
                )
                if spelling in self._kinds and not is_chance:
                    echoes.append(Finding(self._kinds[spelling], start, end))
        return echoes


def _spellings(kind: str, text: str) -> list[str]:
    whole = compact(text)
    if kind == "name":
        words = map(compact, re.split(r"[\s'’.,_-]+", text))
        return [word for word in (whole, *words) if len(word) > 1 and word not in NAME_PARTICLES]
    if kind == "birth" and (day := re.match(r"(\d{4})-(\d\d)-(\d\d)|(\d\d)/(\d\d)/(\d{4})", text)):
        parts = [part for part in day.groups() if part]
        return ["".join(parts), "".join(reversed(parts))]
    is_label = kind == "code" and whole.isalpha()
    return [whole] if len(whole) >= 4 and not is_label else []
