"""The user's code, moved by source out of the modules that import crewai."""

import importlib
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from turnout._convert.moving import Mover, Ref
from turnout._convert.refusals import Refused

pytestmark = pytest.mark.extras


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, **files):
        for name, text in {"__init__": "", **files}.items():
            (self.root / "store").mkdir(exist_ok=True)
            (self.root / "store" / f"{name}.py").write_text(dedent(text).lstrip())

    def move(self, *names, **options):
        importlib.invalidate_caches()
        self.mover = Mover(self.root / "moved", **options)
        for name in names:
            self.mover.name(importlib.import_module("store.crew"), name)
        files = self.mover.files()
        (self.root / "moved").mkdir(exist_ok=True)
        for name, text in {"__init__.py": "", **files}.items():
            (self.root / "moved" / name).write_text(text)
        importlib.invalidate_caches()
        return files

    def load(self):
        return importlib.import_module("moved.crew")

    def refusals(self, *names):
        with pytest.raises(Refused) as refused:
            self.move(*names)
        return [(each.feature, Path(each.file).name, each.line) for each in refused.value.refusals]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield Project(tmp_path)
    for name in [name for name in sys.modules if name.split(".")[0] in ("store", "moved", "crewai_tools")]:
        del sys.modules[name]


def test_tools_move_with_what_they_need_and_run_without_crewai(project):
    project.write(
        prices="RATE = 3\n",
        search="""
            from crewai.tools import BaseTool

            from . import prices

            class Quote(BaseTool):
                name: str = "Quote it"
                description: str = "Quotes."
                result_as_answer: bool = True

                def _run(self, count: int) -> int:
                    return count * prices.RATE  # in cents
        """,
        crew='''
            import json
            from pathlib import Path

            import crewai.tools
            import store.search
            from crewai import Agent, TaskOutput

            SHELVES = {}
            for shelf in "ab":
                SHELVES[shelf] = shelf.upper()
            UNUSED = Agent

            def fill():
                SHELVES["c"] = Path(__file__).with_name("prices.py").read_text().strip()

            fill()

            # The model calls this one.
            @crewai.tools.tool("Find it")
            def find(shelf: str, seen: "TaskOutput | None" = None) -> str:
                """Finds."""
                quote = store.search.Quote()
                return json.dumps([SHELVES[shelf], quote.run(2), quote.result_as_answer])

            if __name__ == "__main__":
                SHELVES.clear()
        ''',
    )

    files = project.move("find")

    assert list(files) == ["crew.py", "search.py"]
    assert "# The model calls this one." in files["crew.py"]
    assert "# in cents" in files["search.py"]
    assert "UNUSED" not in files["crew.py"]
    assert project.move("find") == files
    use = """
        import sys
        sys.modules["crewai"] = None
        from moved.crew import find
        print(find.name, find.invoke({"shelf": "a"}), find.invoke({"shelf": "c"}))
    """
    played = subprocess.run(
        [sys.executable, "-c", dedent(use)], cwd=project.root, capture_output=True, text=True
    )
    assert played.stdout == 'Find it ["A", 6, true] ["RATE = 3", 6, true]\n', played.stderr


def test_a_moved_effect_is_the_same_effect_to_the_journal(project):
    project.write(
        bank="charges = []\n",
        crew="""
            from crewai.tools import BaseTool
            from store.bank import charges
            from turnout import effect

            class Charge(BaseTool):
                name: str = "charge"
                description: str = "Charges."

                @effect(ignore=["self"])
                def _run(self, cents: int) -> str:
                    charges.append(cents)
                    return "paid"
        """,
    )
    project.move("Charge")
    old, new = importlib.import_module("store.crew"), project.load()

    assert new.Charge()._run.defer(5) == old.Charge()._run.defer(5)
    assert new.charges is old.charges


def test_names_come_through_stars_reexports_and_inner_imports(project, monkeypatch):
    monkeypatch.setenv("STORE_REGION", "")
    project.write(
        region="import os\nREGION = os.environ['STORE_REGION']\n",
        base="import crewai\nfrom decimal import Decimal\nLIMIT = 7\nSEEN = []\ndef see(): SEEN.append(1)\n",
        again="from store.base import LIMIT, see\n",
        crew="""
            import os
            from crewai import Crew as Team
            from .base import *

            os.environ["STORE_REGION"] = "south"
            from store.region import REGION

            def check():
                from store.again import LIMIT as most, see
                see()
                return Decimal(most), REGION, Team
        """,
    )
    project.move("check", substitutes={"Crew": Ref.to("fractions", "Fraction")})
    monkeypatch.setenv("STORE_REGION", "")
    del sys.modules["store.region"]

    assert repr(project.load().check()) == "(Decimal('7'), 'south', <class 'fractions.Fraction'>)"
    assert [note.split()[0] for note in project.mover.notes] == ["store.base.SEEN"]


def test_every_obstacle_is_refused_by_name_file_and_line(project):
    project.write(
        crew='''
            import os
            from crewai import Memory
            from crewai.tools import tool

            API_KEY = "correct-horse"
            TOKEN_URL = "https://example.test/token"
            UNUSED_PASSWORD = "not-moved-anyway"

            @tool("look", max_usage_count=2)
            def look(text: str) -> str:
                """Looks. Never ask for the password: it is private."""
                other = os.getenv("OTHER_SECRET", "fallback-value"), os.getenv("API_KEY")
                return Memory(API_KEY, TOKEN_URL, other, f"postgres://me:hunter@db/{text}")
        '''
    )

    assert project.refusals("look") == [
        ("the secret in API_KEY", "crew.py", 5),
        ("max_usage_count", "crew.py", 9),
        ("the secret in OTHER_SECRET", "crew.py", 12),
        ("Memory", "crew.py", 13),
        ("a secret", "crew.py", 13),
    ]


@pytest.mark.crewai_versions
def test_a_ready_made_tool_goes_behind_the_bridge(project):
    (project.root / "crewai_tools.py").write_text(
        dedent("""
            from crewai.tools import BaseTool

            class Echo(BaseTool):
                name: str = "Echo"
                description: str = "Echoes."
                times: int = 1

                def _run(self, text: str) -> str:
                    return text * self.times
        """)
    )
    project.write(
        crew="""
            from crewai_tools import Echo

            echo = Echo(times=2)

            def by_hand():
                return echo.run(text="b")
        """
    )

    files = project.move("by_hand")

    assert [name for name, text in files.items() if "crewai" in text] == ["bridge.py"]
    assert (project.load().echo.invoke({"text": "a"}), project.load().by_hand()) == ("aa", "bb")
    assert project.load().echo.description == "Echoes."
