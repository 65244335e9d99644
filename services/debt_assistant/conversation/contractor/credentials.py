"""Keeps a key or token that a contractor pastes into the chat out of everything that is stored."""

import re

from turnout.masking import mask_text

# Itself shaped like a credential, so that each state still sees that one was typed, and can say so.
_STAND_IN = "token=***"
_MASKED = "[secret]"
# ERP tokens have no prefix to know them by: only a long run of letters and digits, or a UUID.
_BARE = re.compile(
    r"(?<![\w@.])(?:(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{24,}+|[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12})"
    r"(?![\w.+-]{0,64}@)",
    re.IGNORECASE,
)


def without_credentials(text: str) -> str:
    return _masked(text).replace(_MASKED, _STAND_IN)


def holds_credential(text: str) -> bool:
    return _MASKED in _masked(text)


def _masked(text: str) -> str:
    return _BARE.sub(_MASKED, mask_text(text, kinds=["secret"]))
