"""A user's project in a temporary folder, converted in this process so that crewai is imported once."""

import importlib
import sys
from textwrap import dedent

import pytest

from turnout._convert.conversion import convert
from turnout._convert.finding import survey
from turnout._convert.report import Job
from turnout._convert.stage.isolation import Overlay, isolated


class Project:
    def __init__(self, root, scratch):
        self.root, self.scratch = root, scratch

    def write(self, **files):
        """`shop__crew` is shop/crew.py, and `config__tasks_yaml` is config/tasks.yaml."""
        for name, text in files.items():
            name = name.replace("__", "/")
            path = self.root / (name.replace("_yaml", ".yaml") if name.endswith("_yaml") else f"{name}.py")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text).lstrip("\n"))

    def convert(self, spec, out="out", **options):
        self.forget()
        self.spec, self.out = spec, self.root / out
        with isolated(Overlay(self.scratch), self.scratch):  # as in the command's process
            return convert(Job(spec, out, **options), self.scratch)

    def check(self):
        return self.convert(self.spec, str(self.out), check=True)

    def survey(self, **options):
        self.forget()
        return survey(Job(**options), self.scratch, lambda step: None)

    def files(self):
        return {str(path.relative_to(self.out)): path.read_text() for path in self.out.rglob("*.*")}

    def forget(self):
        importlib.invalidate_caches()
        for name, module in list(sys.modules.items()):
            places = (
                [vars(module).get("__file__"), *getattr(vars(module).get("__path__"), "_path", ())]
                if module
                else []
            )
            if any(str(place).startswith(str(self.root)) for place in places):
                del sys.modules[name]


def project_in(folder, monkeypatch):
    root, scratch = folder / "project", folder / "scratch"
    root.mkdir()
    scratch.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.syspath_prepend(root)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # a file may change twice within a second
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(scratch))
    return Project(root, scratch)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = project_in(tmp_path, monkeypatch)
    yield project
    project.forget()
