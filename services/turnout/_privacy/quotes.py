"""Takes the customer's words out of an error's text."""

import re
from collections.abc import Mapping

from turnout._core.turn import Turn

_HIDDEN = "[message]"
_TOO_SHORT_TO_TELL = 3
# As `repr` writes text. The closing mark may have been cut off.
_QUOTED = re.compile(r"""(?<![^\Wb])(['"])((?:\\.|(?!\1)[^\\])*+)(\1|$)""")
_WORD = re.compile(r"\w+")


def without_quotes_of(turn: Turn, text: str) -> str:
    """Hides each of their messages, and whatever is in quotation marks and mostly in their words."""
    earlier = (said.get("content") for said in turn.history or () if _is_the_customers(said))
    messages = [said.strip() for said in (turn.user_input, *earlier) if isinstance(said, str)]
    for message in sorted(messages, key=len, reverse=True):
        if _TOO_SHORT_TO_TELL < len(message) <= len(text):
            spellings = "|".join(map(re.escape, (repr(message)[1:-1], message)))
            text = re.sub(rf"(?<!\w)(?:{spellings})(?!\w)", _HIDDEN, text, flags=re.IGNORECASE)
    theirs = {word for message in messages for word in _WORD.findall(message.casefold())}

    def hide(quoted: re.Match[str]) -> str:
        opening, inside, closing = quoted.groups()
        words = _WORD.findall(inside.casefold())
        shared = sum(word in theirs for word in words)
        is_theirs = len(inside) > _TOO_SHORT_TO_TELL and shared and 2 * shared >= len(words)
        return f"{opening}{_HIDDEN}{closing}" if is_theirs else quoted[0]

    return _QUOTED.sub(hide, text)


def _is_the_customers(said: object) -> bool:
    return isinstance(said, Mapping) and said.get("role") in ("user", "human")
