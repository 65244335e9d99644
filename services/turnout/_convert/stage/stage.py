"""Plays either side, and records what it does."""

from __future__ import annotations

import os
import random
import threading
import time
import traceback
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import time_machine

from turnout._convert import obstacles
from turnout._convert.crews import options
from turnout._convert.moving.modules import is_users
from turnout._convert.stage import scenarios
from turnout._convert.stage.isolation import Overlay, around, isolated
from turnout._convert.stage.scenarios import Scenario
from turnout._convert.stage.stand_ins import StandIns, is_machinery
from turnout._convert.stage.transcript import Transcript, plain
from turnout._convert.stage.wire import Answer, Asked, Model, answered_by
from turnout._convert.target import RunOnImport

_DAY = 24 * 60 * 60
_KEYS = ("OPENAI", "ANTHROPIC", "OPENROUTER", "DEEPSEEK", "CEREBRAS", "DASHSCOPE")
_RUNS = ("Crew.kickoff", "Crew.akickoff", "Agent.kickoff", "Agent.kickoff_async", "Flow.kickoff_async")


class Stage:
    """Also notes what CrewAI is seen to use.

    Attributes:
        parts: Crews, agents, tasks, tools, output models and models.
        places: Where the user's code made each crew, agent and task, by its `id`.
        listeners: Where the user's code listens to CrewAI's events.
        delegates: An agent was given tools to delegate with.
        left_out: The features that were taken away from CrewAI's objects, because of `without`.
    """

    def __init__(self, scratch: Path, without: Collection[str]) -> None:
        self.scenario = scenarios.PLAIN
        self.parts: list[Any] = []
        self.places: dict[Any, obstacles.Place] = {}
        self.listeners: set[obstacles.Place] = set()
        self.delegates = False
        self.left_out: set[str] = set()
        self._scratch, self._without = scratch, without
        self._overlay, self._stand_ins = Overlay(scratch), StandIns(self)
        self._now = int(time.time())
        self._lock = threading.Lock()
        self._transcript, self._seen = Transcript(), set[Hashable]()
        self._model: Model | None = None
        self._agents: list[Any] = []
        self._is_importing = False

    @contextmanager
    def set_up(self) -> Iterator[None]:
        """None of the user's code may run outside this."""
        keys = {f"{name}_API_KEY": os.environ.get(f"{name}_API_KEY") or "scripted" for name in _KEYS}
        with ExitStack() as stack:
            stack.enter_context(mock.patch.dict(os.environ, keys))
            stack.enter_context(answered_by(self._answer))
            stack.enter_context(self._stand_ins.in_place())
            for kind in ("Agent", "Task", "Crew"):
                stack.enter_context(around(f"crewai.{kind}.__init__", self._construct))
            for method in _RUNS:
                stack.enter_context(around(f"crewai.{method}", self._kick_off))
            stack.enter_context(around("crewai.tools.BaseTool.to_structured_tool", self._offer))
            stack.enter_context(around("crewai.events.event_bus.CrewAIEventsBus.on", self._listen))
            stack.enter_context(time_machine.travel(self._now, tick=False))
            stack.enter_context(isolated(self._overlay, self._scratch))
            yield

    @contextmanager
    def importing(self) -> Iterator[None]:
        self._is_importing = True
        try:
            yield
        finally:
            self._is_importing = False

    def forgetting(self) -> AbstractContextManager[object]:
        """What is written inside is gone afterwards, so that a play which writes it again is compared."""
        return self._overlay.layer()

    @contextmanager
    def watching(self, package: str) -> Iterator[None]:
        """Give a converted package's crews the same stand-ins as CrewAI's."""

        def begin(real: Callable[..., Any], run: Any, crew: Any, *args: Any, **more: Any) -> Any:
            self._stand_ins.disarm(crew)
            return real(run, crew, *args, **more)

        def answer(real: Callable[..., Any], agent: Any, *args: Any, **more: Any) -> Any:
            self._stand_ins.disarm_steps(agent)
            return real(agent, *args, **more)

        with (
            around(f"{package}.runtime.Run.__init__", begin),
            around(f"{package}.runtime.Agent.kickoff", answer),
        ):
            yield

    def play(
        self, side: Callable[[], dict[str, Any]], scenario: Scenario, model: Model | None = None
    ) -> Transcript:
        """`model` answers in place of the scenario's."""
        transcript = Transcript()
        self._transcript, self._seen, self.scenario, self._model = transcript, set(), scenario, model
        random.seed(0)
        clock = time_machine.travel(self._now - scenario.days_ago * _DAY, tick=False)
        with clock, self._overlay.layer() as written:
            try:
                self.record("output", side())
            except (Exception, SystemExit) as error:  # noqa: BLE001 - how a side fails is compared too
                transcript.error = error
        # CrewAI 1.14 saves a task's first answer, even one that a guardrail has rejected or changed.
        is_comparable = all(each["keeps the answer"] for each in transcript.events.get("guardrail", ()))
        for name, text in sorted(written.items()):
            self.record("written file", {"file": name, "text": text if is_comparable else None})
        self._transcript, self.scenario, self._model = Transcript(), scenarios.PLAIN, None
        return transcript

    def record(self, kind: str, event: dict[str, Any]) -> None:
        self._transcript.events.setdefault(kind, []).append(plain(event))

    def is_new(self, thing: Hashable) -> bool:
        """True the first time in a run."""
        with self._lock:
            is_new = thing not in self._seen
            self._seen.add(thing)
        return is_new

    def _answer(self, asked: Asked) -> Answer:
        if self._is_importing:
            raise RunOnImport("asks a model")
        self._transcript.requests.append(asked)
        if self._model:
            return self._model(asked)
        roles = tuple(dict.fromkeys(agent.role for agent in self._agents))
        return self.scenario.answer(replace(asked, roles=roles), is_new=self.is_new(asked.text))

    def _construct(self, real: Callable[..., None], made: Any, /, **given: Any) -> None:
        real(made, **self._kept(given))
        frames = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None))
        self.places[made.id] = next((place for place in frames if is_users(place[0])), (None, None))

    def _kept(self, given: dict[str, Any]) -> dict[str, Any]:
        names = {name for name in given if options.is_left_out(name, self._without)}
        self.left_out |= {options.feature_of(name) for name in names if given[name]}
        kept = {name: value for name, value in given.items() if name not in names}
        return kept | ({"config": self._kept(kept["config"])} if isinstance(kept.get("config"), dict) else {})

    def _kick_off(self, real: Callable[..., Any], runner: Any, *args: Any, **more: Any) -> Any:
        if self._is_importing:
            raise RunOnImport("calls kickoff")
        if hasattr(runner, "task_callback"):
            self._stand_ins.disarm(runner)
            self._agents += runner.agents
            self.parts += obstacles.members(runner)
        elif hasattr(runner, "backstory"):
            self._stand_ins.disarm_steps(runner)
            self.parts += [*obstacles.members(runner), more.get("response_format"), *args[1:2]]
        return real(runner, *args, **more)

    def _listen(self, real: Callable[..., Any], *args: Any, **more: Any) -> Callable[[Any], Any]:
        def register(listener: Any) -> Any:
            file, line = obstacles.place_of_function(listener)
            if file and is_users(file):
                self.listeners.add((file, line))
            return real(*args, **more)(listener)

        return register

    def _offer(self, real: Callable[..., Any], tool: Any) -> Any:
        from crewai.tools import BaseTool

        if is_machinery(tool):
            self.delegates = True
        elif not type(tool).run.__module__.startswith("crewai."):  # its own `run` would be the real tool
            vars(tool)["run"] = partial(BaseTool.run, tool)
        return real(tool)
