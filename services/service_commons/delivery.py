"""What a channel and an agent agree on."""

MB = 2**20
MAX_BYTES = 32 * MB  # of a file that a customer sends


class CodeRefused(Exception):
    """The channel certainly did not deliver the code, as with a landline."""
