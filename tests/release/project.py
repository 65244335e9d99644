"""A project written by `turnout init`, which a test edits and runs commands in."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from turnout._cli.app import app


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.cases = folder / "tests/golden/auth.yaml"

    def edit(self, old, new, file="migration.py"):
        path = self.folder / file
        text = path.read_text()
        assert text.count(old) == 1
        path.write_text(text.replace(old, new))

    def configure(self, text):
        """Add to turnout.toml, above its first table."""
        config = self.folder / "turnout.toml"
        config.write_text(config.read_text().replace("[promote]", f"{text}\n[promote]"))

    def append(self, text, file="migration.py"):
        with (self.folder / file).open("a") as stream:
            stream.write(f"\n{text}\n")

    def one_turn(self, turn, state="AUTH"):
        self.cases.write_text(
            f'- name: one\n  state: {state}\n  context: {{code: "482913", attempts: 0, phone: "1"}}\n'
            f"  turns:\n    - {turn}\n"
        )

    def run(self, *arguments):
        return CliRunner().invoke(app, list(arguments), catch_exceptions=False)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def spawn(self, *arguments, **environment):
        return subprocess.run(
            [Path(sys.executable).with_name("turnout"), *arguments],
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            check=False,
        )


@pytest.fixture
def project(tmp_path, monkeypatch, mocker):
    mocker.patch.dict(os.environ)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    project = Project(tmp_path)
    assert project.run("init").exit_code == 0
    yield project
    sys.modules.pop("migration", None)
