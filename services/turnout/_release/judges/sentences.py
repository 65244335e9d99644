"""Cuts a reply into sentences that are short enough for a model to read a few at a time."""

import re
from textwrap import wrap

_LONGEST = 300
_MARKUP = re.compile(r"^\s*(?:[-*•>]|#+|\d+[.)])\s+|\*+", re.MULTILINE)
_TITLES = "".join(rf"(?<!\b{title}\.)" for title in ("Mr", "Mrs", "Ms", "Dr", "Dra", "Sr", "Sra", "Av", "St"))
# The model takes half of "this, but not that" for the whole.
_CONTRAST = r"(?<=,) (?=(?:but|mas|porém|pero) )"
_BREAK = re.compile(rf"(?<=[.!?…;]){_TITLES}\s+|(?<=[。！？])|\n|{_CONTRAST}")


def sentences_of(reply: str) -> list[str]:
    """Without list marks and emphasis."""
    parts = _BREAK.split(_MARKUP.sub("", reply))
    return [piece for part in parts for piece in wrap(part.strip(), _LONGEST) if re.search(r"\w", piece)]
