"""Scene: the release gate."""

import subprocess
from pathlib import Path

from debt_assistant.demo.stage import TURNOUT, confirm
from debt_assistant.settings import Settings
from debt_assistant.terminal import show


def golden_suite(_: Settings) -> None:
    """turnout golden: model-labelled conversations on both engines, with the scripted model"""
    if not Path("turnout.toml").exists():
        show("Not run: this folder has no turnout.toml. Start the demo in the repository's root.", "yellow")
        return
    confirm(subprocess.run([TURNOUT, "golden"], check=False).returncode == 0, "the golden suite is green")
