"""The text of a file as an editor or a shell saved it."""


def as_text(content: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise ValueError("The file is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match)
