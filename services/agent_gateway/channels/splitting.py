"""One reply as the messages that carry it."""


def split_reply(text: str, limit: int, alone: str | None = None) -> list[str]:
    """Parts of at most `limit` UTF-16 units, cut at a line or a word. `alone` gets a message to itself."""
    pieces = text.partition(alone) if alone else (text,)
    return [part for piece in pieces for part in _cut(piece.strip(), limit)]


def _cut(text: str, limit: int) -> list[str]:
    parts = []
    while text:
        # An emoji counts twice, in case the service counts as JavaScript does.
        head = text[:limit].encode("utf-16-le", "replace")[: 2 * limit].decode("utf-16-le", "ignore")
        if len(head) < len(text):
            breaks = (head.rfind(mark, len(head) // 2) for mark in ("\n", " "))
            head = head[: next((at for at in breaks if at > 0), len(head))]
        parts.append(head.rstrip())
        text = text[len(head) :].lstrip()
    return parts
