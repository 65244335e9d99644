"""Reads a request's JSON body, within a size, a shape and a time."""

import asyncio
from itertools import accumulate

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

SECONDS = 60
MAX_DEPTH = 64
MAX_ITEMS = 20_000

_DEEPER = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1, ord(","): 0}
_NOT_STRUCTURE = bytes(set(range(256)) - set(_DEEPER))


async def read_body(
    request: Request, max_bytes: int, *, max_items: int = MAX_ITEMS, too_deep: int = 400
) -> bytes:
    """A body that is safe to parse. One that nests too deeply gets the status `too_deep`.

    Its size alone does not make it so: parsed, three bytes of `[],` take hundreds.
    """
    body = await _receive(request, max_bytes)
    # With the escapes gone, every other piece between quotes is outside a string.
    pieces = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * max_items)
    structure = b"".join(pieces[::2]).translate(None, _NOT_STRUCTURE)
    longest = 3 * max_items  # each item has at most two brackets and a comma
    if max(accumulate(map(_DEEPER.__getitem__, structure[:longest])), default=0) > MAX_DEPTH:
        raise HTTPException(too_deep, f"The body nests more than {MAX_DEPTH} levels.")
    if len(pieces) > 4 * max_items or sum(map(structure.count, b"[{,")) > max_items:
        raise HTTPException(413, f"The body holds more than {max_items} JSON values.")
    return body


async def _receive(request: Request, max_bytes: int) -> bytes:
    size = f"{max_bytes // 2**20} MB" if max_bytes >= 2**20 else f"{max_bytes // 2**10} KB"
    too_large = HTTPException(413, f"The body is larger than {size}.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The whole body did not arrive within {SECONDS} s.") from None
    return bytes(body)
