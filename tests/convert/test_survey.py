"""The script that converts a folder of projects."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from scripts import convert_survey

pytestmark = [pytest.mark.extras]

# Stands in for the command, since each real one spends seconds on importing crewai.
COMMAND = """
import os, pathlib, sys
assert (os.environ.get("REAL_KEY"), os.environ["SHOP_KEY"]) == (None, "placeholder")
pathlib.Path("written").touch()
spec = next((each for each in sys.argv if ":" in each), "listing")
print(pathlib.Path(spec.replace(":", "_") + ".json").read_text())
"""


def survey(folder, files, **environment):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(content) if isinstance(content, str) else json.dumps(content))
    command = [sys.executable, convert_survey.__file__, str(folder / "all")]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def counts(output):
    rows = (line.split(None, 2) for line in output.partition("Crews  Flows\n")[2].splitlines())
    return {words: (int(crews), int(flows)) for crews, flows, words in rows if (crews, flows) != ("0", "0")}


def test_each_verdict_is_counted_and_a_project_keeps_its_files_and_gets_no_real_key(tmp_path):
    def found(spec, kind, *problems):
        return {"spec": spec, "kind": kind, "problems": problems, "verdict": "refused"}

    listing = [
        found("a:Desk", "Flow"),
        found("b:crew", "Crew", "b.py:1: memory"),
        found("inner.c:crew", "Crew", "It imports from its own folder: `cd inner`, and convert c:crew."),
    ]
    files = {
        "command/turnout/__init__.py": "",
        "command/turnout/__main__.py": COMMAND,
        "all/crews/shop/main.py": "",
        "all/crews/shop/.env.example": "SHOP_KEY=",
        "all/crews/shop/listing.json": {"found": listing},
        "all/crews/shop/a_Desk.json": {"verdict": "different", "problems": ["request 1 differs"]},
        "all/crews/shop/inner/c_crew.json": {"verdict": "identical", "runs": 6, "problems": []},
        "all/crashes/main.py": "",
    }

    ran = survey(tmp_path, files, PYTHONPATH=str(tmp_path / "command"), REAL_KEY="real")

    assert counts(ran.stdout) == {
        "converted and identical": (1, 0),
        "different": (0, 1),
        "refused": (1, 0),
        "does not import or build offline": (1, 0),
    }
    assert f"{Path('crews/shop')} a:Desk: different\n    request 1 differs\n" in ran.stdout
    assert ran.returncode == 1
    assert not list(tmp_path.rglob("written"))


@pytest.mark.thorough
def test_a_crew_that_imports_its_neighbour_is_converted_in_its_own_folder(tmp_path):
    files = {
        "all/pyproject.toml": "",
        "all/src/shop/texts.py": "ROLE = 'Clerk'",
        "all/src/shop/crew.py": """
            from crewai import Agent, Crew, Task
            from texts import ROLE

            agent = Agent(role=ROLE, goal="b", backstory="c")
            crew = Crew(agents=[agent], tasks=[Task(description="d", expected_output="e", agent=agent)])
        """,
    }

    ran = survey(tmp_path, files)

    assert (ran.returncode, counts(ran.stdout)) == (0, {"converted and identical": (1, 0)}), ran.stdout
