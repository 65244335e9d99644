"""Collects what a turn says for a client that streams, and keeps it equal to the reply."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Hashable

from turnout._core.outcome import Outcome
from turnout._core.tokens import Reset, Token
from turnout._journal.scope import active_scope

Event = Token | Reset | Outcome

_MAX_BACKLOG = 1_000_000  # about bytes
_COST_OF_AN_EVENT = 100


def emit(text: str) -> None:
    """Send a piece of the reply to the client now. It does nothing when nobody streams this turn."""
    if not isinstance(text, str):
        raise TypeError(f"emit takes a string, not a {type(text).__name__}.")
    run = active_scope().run
    if run is not None and run.voice is not None:
        run.voice.say(text)


class Voice:
    """One engine's way to the client. It is silent once another engine has taken over."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def say(self, text: str, speaker: Hashable = None) -> None:
        self._sink.say(self, text, speaker)

    def take_back(self, speaker: Hashable) -> None:
        """Unsay what `speaker` has said, and leave the rest."""
        self._sink.take_back(self, speaker)


class Sink:
    """The turn writes to it from any thread, and never waits. `wake` says that there is something to take.

    A client that falls too far behind gets no more tokens, and then the whole reply after a `Reset`.
    """

    def __init__(self, wake: Callable[[], object]) -> None:
        self._wake = wake
        self._lock = threading.Lock()
        self._waiting: deque[Event | BaseException] = deque()
        self._backlog = 0
        self._said: list[tuple[Hashable, str]] = []
        self._voice: Voice | None = None
        self._muted = False

    def next_voice(self) -> Voice:
        """The voice of the engine that starts now. What the last one said is taken back."""
        with self._lock:
            self._voice = Voice(self)
            if self._said:
                self._reset()
            return self._voice

    def say(self, voice: Voice, text: str, speaker: Hashable) -> None:
        with self._lock:
            if voice is not self._voice or self._muted or not text:
                return
            if self._backlog > _MAX_BACKLOG:
                self._mute()
            else:
                self._said.append((speaker, text))
                self._put(Token(text))

    def take_back(self, voice: Voice, speaker: Hashable) -> None:
        with self._lock:
            kept = [part for part in self._said if part[0] != speaker]
            if voice is self._voice and len(kept) < len(self._said):
                self._reset()
                self._said = kept
                if kept:
                    self._put(Token(self._text()))

    def end(self, end: Outcome | BaseException) -> None:
        """Make the tokens add up to the reply, or erase them if there is none."""
        with self._lock:
            self._voice = None
            if self._muted or not (isinstance(end, Outcome) and end.message.startswith(self._text())):
                self._reset()
            if isinstance(end, Outcome) and (rest := end.message.removeprefix(self._text())):
                self._put(Token(rest))
            self._put(end)

    def take(self) -> Event | BaseException | None:
        """The next event, or the error that ended the turn. None if there is none yet."""
        with self._lock:
            if not self._waiting:
                return None
            self._backlog -= _cost(event := self._waiting.popleft())
            return event

    def leave(self) -> None:
        """The client has gone, so keep nothing for it."""
        with self._lock:
            self._mute()

    def _text(self) -> str:
        return "".join(text for _, text in self._said)

    def _reset(self) -> None:
        self._said = []
        self._put(Reset())

    def _mute(self) -> None:
        self._muted, self._said, self._backlog = True, [], 0
        self._waiting.clear()

    def _put(self, event: Event | BaseException) -> None:
        self._backlog += _cost(event)
        self._waiting.append(event)
        if len(self._waiting) == 1:
            self._wake()


def _cost(event: object) -> int:
    return _COST_OF_AN_EVENT + (len(event.text) if isinstance(event, Token) else 0)
