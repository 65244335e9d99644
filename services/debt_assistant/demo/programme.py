"""The demo's scenes, in order. A scene takes the settings, and its docstring is its title."""

from debt_assistant.demo.engines import both_engines, flag_flip
from debt_assistant.demo.fallback import broken_graph
from debt_assistant.demo.golden import golden_suite
from debt_assistant.demo.rollback import timed_rollback
from debt_assistant.demo.shadow import planted_difference
from debt_assistant.demo.stage import SceneFailed
from debt_assistant.model import Model
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from debt_assistant.terminal import show

_SCENES = (both_engines, flag_flip, broken_graph, planted_difference, timed_rollback)


def play(settings: Settings, *, golden: bool) -> bool:
    """Play every scene on sample debtors, never on the configured database. False if one went wrong."""
    settings = settings.model_copy(update={"debt_database_url": None, "turnout_store_url": None})
    show(f"Model: {Model(settings).label}\nCodes: {Outbox.label}\nRecords: sample debtors", "dim")
    for number, scene in enumerate([*_SCENES, golden_suite] if golden else _SCENES, 1):
        show(f"\n{number}. {scene.__doc__}\n", "bold blue")
        try:
            scene(settings)
        except SceneFailed as claim:
            show(f"FAILED: {claim}", "bold red")
            return False
    return True
