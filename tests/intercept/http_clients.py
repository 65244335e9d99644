"""Each client, behind one signature. A call gives the status and the body as text."""

import asyncio
import gzip
import json
import urllib.error
import urllib.request
from functools import partial
from importlib.util import find_spec

import aiohttp
import botocore.awsrequest
import botocore.httpsession
import httpx
import requests
import urllib3

_JSON = {"Content-Type": "application/json"}


def _httpx(module, method, url, body=None, headers=None, arrived=None):
    with module.Client(verify=False) as client, client.stream(method, url, json=body, headers=headers) as got:
        return _read(got.status_code, got.iter_bytes(), arrived)


def _httpx_async(module, method, url, body=None, headers=None, arrived=None):
    async def call():
        async with (
            module.AsyncClient(verify=False) as client,
            client.stream(method, url, json=body, headers=headers) as got,
        ):
            return await _aread(got.status_code, got.aiter_bytes(), arrived)

    return asyncio.run(call())


def _aiohttp(method, url, body=None, headers=None, arrived=None):
    async def call():
        async with (
            aiohttp.ClientSession() as session,
            session.request(method, url, json=body, headers=headers) as got,
        ):
            if arrived:
                return await _aread(got.status, got.content.iter_any(), arrived)
            return f"{got.status} {await got.text()}"

    return asyncio.run(call())


def _requests(method, url, body=None, headers=None, arrived=None):
    got = requests.request(method, url, json=body, headers=headers, stream=bool(arrived))
    return _read(got.status_code, got.iter_content(512), arrived)


def _urllib3(method, url, body=None, headers=None, arrived=None):
    sent = {"body": body and json.dumps(body, indent=1), "headers": {**_JSON, **(headers or {})}}
    got = urllib3.PoolManager().request(method, url, **sent, preload_content=not arrived, retries=False)
    return _read(got.status, got.stream() if arrived else [got.data], arrived)


def _botocore(method, url, body=None, headers=None, arrived=None):
    request = botocore.awsrequest.AWSRequest(
        method, url, headers, body and json.dumps(body), stream_output=True
    )
    got = botocore.httpsession.URLLib3Session().send(request.prepare())
    return _read(got.status_code, got.raw.stream(), arrived)


def _urllib(method, url, body=None, headers=None, arrived=None):
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), {**_JSON, **(headers or {})}, method=method
    )
    try:
        got = urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        got = error
    with got:
        return _read(got.status, iter(got.read1, b"") if arrived else got.readlines(), arrived)


def _read(status, chunks, arrived):
    body = b""
    for chunk in chunks:
        body += chunk
        if arrived:
            arrived()
    return f"{status} {(gzip.decompress(body) if body[:1] == b'%c' % 0x1F else body).decode()}"


async def _aread(status, chunks, arrived):
    parts = []
    async for chunk in chunks:
        parts.append(chunk)
        if arrived:
            arrived()
    return _read(status, parts, None)


CLIENTS = {
    "httpx": partial(_httpx, httpx),
    "httpx async": partial(_httpx_async, httpx),
    "aiohttp": _aiohttp,
    "requests": _requests,
    "urllib3": _urllib3,
    "botocore": _botocore,
    "urllib": _urllib,
}
if find_spec("httpx2"):  # an old lock file has none
    import httpx2

    CLIENTS |= {"httpx2": partial(_httpx, httpx2), "httpx2 async": partial(_httpx_async, httpx2)}
