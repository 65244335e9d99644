"""The demo's scenes, in order. A scene's docstring is its title."""

import logging
import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TypeVar

from debt_assistant.demo import phases
from debt_assistant.demo.engines import both_engines, flag_flip
from debt_assistant.demo.fallback import broken_graph
from debt_assistant.demo.rollback import timed_rollback
from debt_assistant.demo.stage import SceneFailed
from debt_assistant.demo.week import LOWERED, Week
from debt_assistant.model import Model
from debt_assistant.settings import Settings
from debt_assistant.terminal import show
from turnout import ConfigError
from turnout.release import run_golden

_CLOSE_UPS = (both_engines, flag_flip, broken_graph, timed_rollback)
_WEEK = (
    phases.shadow_difference,
    phases.bad_canary,
    phases.patient_gate,
    phases.later_phases,
    phases.no_legacy,
)
_STORE = Path(".demo/store.db")

Setting = TypeVar("Setting")


def play(configured: Settings) -> bool:
    """Play every scene. False if a claim did not hold."""
    if not Path("turnout.toml").is_file():
        raise ConfigError(
            "The demo needs turnout.toml and the golden suite. Start it in the repository's root."
        )
    settings, numbers = isolate(configured), count(1)
    logging.getLogger("turnout").setLevel(logging.CRITICAL)  # planted crashes are told, not logged
    show(f"Model: {Model(settings).label}. Customers are made up; codes and PIX go to sandboxes.", "dim")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as background:
        golden = background.submit(run_golden)
        try:
            _perform(_CLOSE_UPS, settings, numbers)
            show("\nNow the whole migration, on SIMULATED traffic and days.", "bold")
            show(LOWERED, "dim")
            with closing(Week(settings, golden.result(), _fresh_store())) as week:
                _perform(_WEEK, week, numbers)
        except SceneFailed as claim:
            show(f"FAILED: {claim}", "bold red")
            return False
    show(f"\nSee the simulated week:  turnout console --store sqlite:///{_STORE.as_posix()}", "bold")
    return True


def isolate(configured: Settings) -> Settings:
    """Keep only the model: the operator's flags, databases, webhook and Asaas account play no part."""
    for name in [name for name in os.environ if name.startswith(("MIGRATE_", "TURNOUT_"))]:
        del os.environ[name]
    model = {name: value for name, value in configured if name.startswith("assistant_model")}
    return Settings.model_construct(**model)


def _perform(scenes: Iterable[Callable[[Setting], None]], on: Setting, numbers: Iterator[int]) -> None:
    for scene in scenes:
        show(f"\n{next(numbers)}. {scene.__doc__}", "bold blue")
        scene(on)


def _fresh_store() -> str:
    _STORE.parent.mkdir(exist_ok=True)
    (_STORE.parent / ".gitignore").write_text("*\n")
    for file in _STORE.parent.glob(f"{_STORE.name}*"):
        file.unlink()
    return f"sqlite:///{_STORE.absolute()}"
