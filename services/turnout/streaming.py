"""The events of `stream` and `astream`, and the way for an engine to send text."""

from turnout._core.tokens import Reset, Token
from turnout._dispatch.sink import emit

__all__ = ["Reset", "Token", "emit"]
