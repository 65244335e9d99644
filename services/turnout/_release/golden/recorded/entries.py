"""Turns the journal's queries into a recording, and back."""

import json
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from turnout._intercept.interceptor import MODEL, Asked
from turnout._intercept.messages import Recording, Reply
from turnout._intercept.models.dialect import Dialect
from turnout._intercept.places import url_place
from turnout._intercept.questions import Question
from turnout._journal.journal import Entry
from turnout._journal.order import Order, Series
from turnout._journal.states import State
from turnout._release.golden.recorded.credentials import Credentials, names_a_credential
from turnout._release.golden.recorded.files import Answering, Asking, CaseFile, Query, Read

Turns = defaultdict[int, dict[str, Entry]]
"""For each turn's number, its queries by id."""

_NOT_KEPT = re.compile(r"date|server|connection|keep-alive|content-length|transfer-encoding|.*request-?id")
_KEPT_OF_A_MODEL = re.compile(r"content-type|content-encoding|.*-token-count", re.IGNORECASE)


def to_file(case: str, turns: Turns, credentials: Credentials, dialects: Mapping[str, Dialect]) -> CaseFile:
    """`dialects` are those of the model requests, by their questions' digests."""
    # Equal calls take their answers in order, however they finished.
    entries = [
        (turn, entry)
        for turn in sorted(turns)
        for entry in sorted(turns[turn].values(), key=lambda entry: int(entry.id.rpartition(".")[2]))
    ]
    for _, entry in entries:
        if not entry.unmarked:
            credentials.learn_from_answer(json.dumps(entry.to_store(), ensure_ascii=False))
        elif entry.name != MODEL:
            credentials.learn_from_answer(_reply(entry).body.decode(errors="replace"))
    return CaseFile(
        format=1,
        case=case,
        reads=[_read(turn, entry, credentials, dialects) for turn, entry in entries if entry.unmarked],
        queries=[
            Query(turn=turn, name=entry.name, call=entry.id, returns=credentials.redact(entry.to_store()))
            for turn, entry in entries
            if not entry.unmarked
        ],
    )


def from_file(file: CaseFile) -> Turns:
    turns: Turns = defaultdict(dict)
    orders: defaultdict[int, Order] = defaultdict(Order)
    for read in file.reads:
        asked = read.request
        question = Question(asked.origin, "", {name: value for name, value in asked if name != "origin"})
        name = MODEL if read.model else url_place(asked.origin + asked.path)
        entry_id = orders[read.turn].take(Series((), name, question.digest)).id
        entry = Entry(entry_id, name, question.digest, (), state=State.PERFORMED, unmarked=True)
        entry.result = Asked(question, _recording(read))
        turns[read.turn][entry.id] = entry
    for query in file.queries:
        entry = Entry(query.call, query.name, "", (), state=State.PERFORMED, stored=query.returns)
        turns[query.turn][entry.id] = entry
    return turns


def _reply(entry: Entry) -> Reply:
    asked: Asked = entry.result
    return asked.recording.reply().decoded()


def _joined(reply: Reply, dialect: Dialect) -> Reply:
    """A finished stream as one plain answer, which a person can read and which serves a stream as well."""
    with suppress(Exception):  # what a dialect cannot join is kept as it came
        events = list(dialect.framing.read(reply.body))
        is_sound = dialect.is_finished(events, closed=reply.whole) and not any(map(dialect.is_error, events))
        if is_sound and len(events) > 1:
            body = json.dumps(dialect.joined(events), ensure_ascii=False).encode()
            return replace(reply, headers=(("content-type", "application/json"),), body=body, whole=True)
    return reply


def _read(turn: int, entry: Entry, credentials: Credentials, dialects: Mapping[str, Dialect]) -> Read:
    question, reply, is_model = entry.result.question, _reply(entry), entry.name == MODEL
    if is_model:
        reply = _joined(reply, dialects[question.digest])
    headers = [
        (name, value)
        for name, value in reply.headers
        if (_KEPT_OF_A_MODEL.fullmatch(name) if is_model else _is_kept(name))
    ]
    # Latin-1 carries any bytes as text.
    body = credentials.redact(reply.body.decode("latin-1")).encode("latin-1")
    return Read(
        turn=turn,
        model=is_model,
        request=Asking(origin=question.origin, **credentials.redact(question.content)),
        response=Answering(
            status=reply.status,
            headers=credentials.redact(headers),
            whole=reply.whole,
            **_readable(body, is_model=is_model),
        ),
    )


def _is_kept(header: str) -> bool:
    return not (names_a_credential(header) or _NOT_KEPT.fullmatch(header.lower()))


def _readable(body: bytes, *, is_model: bool) -> dict[str, Any]:
    """Only a model's JSON is laid out anew: an app may put any other answer in a prompt, byte for byte."""
    with suppress(ValueError):
        if is_model and isinstance(data := json.loads(body), dict):
            return {"data": data}
    with suppress(UnicodeDecodeError):
        return {"lines": body.decode().splitlines(keepends=True)}
    return {"base64": b64encode(body)}


def _recording(read: Read) -> Recording:
    answer = read.response
    text = "".join(answer.lines) if answer.data is None else json.dumps(answer.data)
    recording = Recording(read.request.method, lambda _: True)
    recording.start(answer.status, answer.headers)
    recording.add(answer.base64 or text.encode(errors="replace"))
    if answer.whole:
        recording.end()
    return recording
