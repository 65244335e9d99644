"""Keeps credentials out of recordings, and stands in for them when recordings are replayed."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from turnout._intercept.messages import Request
from turnout._privacy.masking import find
from turnout._privacy.patterns import Finding, splice

REDACTED = "turnout-redacted"
"""Stands for every credential, in files and in the environment, so a request is equal with a key or none."""

VARIABLE = r"\w*(?:KEY|KEY_ID|TOKEN|SECRET|PASSWORD|CREDENTIALS?)"

# A shorter value, such as the key "none", could be an ordinary word wherever else it stands.
_SHORTEST = 8
_NAME = (
    r"(?:[\w-]{0,40}?(?:(?:api|access|private|secret|subscription)[_-]?key|secret|password|passwd|token)"
    r"|authorization|(?:set-)?cookie|appid|sig|(?:x-amz-)?(?:signature|credential))"
)
_NAMED_IN_TEXT = re.compile(rf"""(?<![\w-]){_NAME}(?:\\?["']: ?\\?["']|=)([^\s"'\\&<]+)""", re.IGNORECASE)
_AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
# A client that is built at import demands its key, even if no case uses it.
_OF_MODEL_CLIENTS = (
    *_AWS,
    *(f"{name}_API_KEY" for name in ("ANTHROPIC", "AZURE", "AZURE_OPENAI", "GEMINI", "GOOGLE", "OPENAI")),
)


def names_a_credential(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(_NAME, name, re.IGNORECASE) is not None


class Credentials:
    """Those of the environment, and those met so far. `variables` are the ones that a replay needs."""

    def __init__(self, environment: Mapping[str, str | None]) -> None:
        self._environment = {
            name: value for name, value in environment.items() if value and re.fullmatch(VARIABLE, name)
        }
        self._values: set[str] = set()
        self._learn(self._environment.values())
        self.variables = self._environment.keys() & _OF_MODEL_CLIENTS

    def learn_from_request(self, request: Request) -> None:
        named = [*request.headers.items(), *request.parameters]
        self._learn(value.rpartition(" ")[2] for name, value in named if names_a_credential(name))
        self._learn(value for name, value in request.parameters if name == "key")
        sent = f"{request.url} {request.headers} {request.body!r}"
        self.variables |= {name for name, value in self._environment.items() if value in sent}
        if request.headers.get("authorization", "").startswith("AWS4-"):
            self.variables |= {*_AWS}

    def learn_from_answer(self, text: str) -> None:
        """A token that a service hands out is replaced in the later requests that carry it, too."""
        self._learn(_NAMED_IN_TEXT.findall(text))
        shaped = (text[found.start : found.end] for found in _shaped(text))
        # In prose, what follows "Password:" may be an ordinary word.
        self._learn(value for value in shaped if not value.isalpha())

    def redact(self, value: Any) -> Any:
        """A JSON value without known credentials."""
        if isinstance(value, dict):
            return {self.redact(name): self.redact(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact(item) for item in value]
        if isinstance(value, str):
            for known in sorted(self._values.copy(), key=len, reverse=True):
                value = value.replace(known, REDACTED)
        return value

    def redact_request(self, content: Any) -> Any:
        """Also without what has a credential's name or shape."""
        match content:
            case dict():
                return dict(self.redact_request(pair) for pair in content.items())
            case tuple([name, str()]) if names_a_credential(name):
                return [name, REDACTED]
            case list() | tuple():
                return [self.redact_request(item) for item in content]
            case str():
                text = self.redact(content)
                return splice(text, _shaped(text), lambda *_: REDACTED)
        return content

    def _learn(self, values: Iterable[str]) -> None:
        for value in values:
            if len(value) >= _SHORTEST and value not in REDACTED:
                self._values |= {value, quote(value, safe=""), value.replace("/", r"\/")}


def _shaped(text: str) -> list[Finding]:
    return find(text, kinds="secret")


@contextmanager
def standing_in_for(variables: Iterable[str]) -> Iterator[None]:
    """Gives a value to each that has none. CI sets a secret that a fork may not read to an empty one."""
    before = {name: os.environ.get(name) for name in variables if not os.environ.get(name)}
    os.environ.update(dict.fromkeys(before, REDACTED))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
