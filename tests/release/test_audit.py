import json

import pytest
from typer.testing import CliRunner

from turnout import ConversationKey, Dispatcher, Turn
from turnout._cli.app import app

SOURCE = '''\
"""Once used crewai and process_turn()."""
import os, crewai.tools as tools  # import crewai
from crewai_tools import Tool
from .crewai import ours
from old import process_turn as answer
import crewai_lookalike
def process_turn(): ...
importlib.import_module("crewai")
answer(1)
self.manager.process_turn(1)
Dispatcher(legacy=process_turn)
getattr(manager, "process_turn")
'''
THREADS = """\
loop.run_in_executor(None, work)
loop.run_in_executor(None, carry(work))
threading.Thread(target=work)
threading.Thread(target=copy_context().run, args=[work])
with ThreadPoolExecutor() as workers:
    workers.submit(work)
    carried = turnout.carry(work)
    workers.map(carried, [])
form.submit(work)
asyncio.to_thread(work)
"""


@pytest.fixture
def audit(tmp_path):
    def run(files, *options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = CliRunner().invoke(app, ["audit", str(tmp_path), "--json", *options], catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout)

    return run


def places(found):
    return [(each["kind"], each["line"]) for each in found]


@pytest.mark.parametrize("saved", [SOURCE, "\ufeff" + SOURCE.replace("\n", "\r\n")])
def test_code_is_found_by_line_and_prose_is_not(audit, saved):
    status, report = audit({"app/old.py": saved})
    imports, callers = [("import", n) for n in (2, 3, 8)], [("process_turn", n) for n in (9, 10, 11, 12)]
    assert (status, places(report["findings"])) == (1, imports + callers)
    assert report["findings"][0]["file"] == "app/old.py"


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("requirements.txt", "# crewai\na  # crewai\nCrewAI[tools]==1\nmy-crewai\ncrewai-tools", [3, 5]),
        ("requirements/prod.txt", "httpx==1\r\ncrewai==1\r\n".encode("utf-16"), [2]),
        ("requirements-dev.txt", "-e git+file:///x#egg=crewai\nturnout[eval,crewai]", [1, 2]),
        ("pyproject.toml", '[project]\nkeywords = ["crewai"]\ndependencies = ["a", "crewai>=1"]', [3]),
        ("pyproject.toml", '[tool.poetry.dependencies]\ncrewai = "1"\n[tool.mypy]\nm = ["crewai"]', [2]),
        ("setup.py", 'setup(description="after crewai",\n install_requires=["crewai"])', [2]),
        ("environment.yml", "dependencies:\n  - pip:\n    - crewai", [3]),
        ("pyproject.toml", '[project]\ndependencies = [\n"crewai (>=1,<2)",\n]', [3]),
        ("pyproject.toml", '[project]\nkeywords = [\n"crewai",\n]\ndependencies = ["crewai"]', [5]),
        ("setup.py", 'setup(description="a", install_requires=["crewai"], keywords=["crewai"])', [1]),
        ("requirements.txt", "git+file:///crewAI.git@v1\nw/crewai-1.2-py3-none-any.whl\n./crewai/a", [1, 2]),
        ("requirements/prod/base.txt", "crewai", [1]),
        ("environment.yml", "dependencies:\n  - conda-forge::crewai\n  - crewai 1.2", [2, 3]),
        ("Containerfile", "RUN pip install crewai", [1]),
        ("dockerfile_writer.py", '"""We dropped crewai last year."""', []),
        ("poetry.lock", '[[package]]\nname = "crewai"', [2]),
        ("Dockerfile", "ENV CREWAI_TESTING=1\nRUN pip install crewai httpx", [2]),
    ],
)  # fmt: skip
def test_requirement_and_project_files(audit, name, content, lines):
    assert places(audit({name: content})[1]["findings"]) == [("requirement", line) for line in lines]


def test_threads_that_drop_the_journal_are_pointed_out_without_failing(audit):
    status, report = audit({"work.py": THREADS})
    assert (status, places(report["notes"])) == (0, [("thread", 1), ("thread", 3), ("thread", 6)])


def test_notebooks_are_read_and_environments_and_exclusions_are_not(audit):
    cell = {"cell_type": "code", "source": ["!pip list\n", "import crewai\n"]}
    files = {
        "try.ipynb": json.dumps({"cells": [cell]}),
        "env/pyvenv.cfg": "",
        "env/a.py": SOURCE,
        "old/a.py": SOURCE,
    }
    assert places(audit(files, "--exclude", "old")[1]["findings"]) == [("import", 2)]


def test_what_could_not_be_read_is_never_clean(audit):
    assert audit({"notes.md": "crewai"})[0] == 2
    status, report = audit({"ok.py": "", "py2.py": "\nprint 'x'"})
    assert (status, places(report["findings"])) == (1, [("unreadable", 2)])


def test_with_the_app_it_finds_unrouted_states_and_recent_legacy_traffic(project):
    url = f"sqlite:///{project.folder}/store.db"
    project.append("dispatcher = Dispatcher(None, dispatcher.routes.values(), name='seen')")
    with Dispatcher(lambda turn: "", store=url, name="seen") as worker:
        for state in ("AUTH", "GONE"):
            worker.dispatch(Turn(ConversationKey("t", "a", "s"), state, "oi"))
    found = [
        each["what"]
        for each in project.json("audit", "--store", url)["findings"]
        if each["file"] == "turnout.toml"
    ]
    assert found == [
        "state GONE has no route",
        "legacy answered 1 turn(s) of AUTH in the last 5 day(s)",
        "legacy answered 1 turn(s) of GONE in the last 5 day(s)",
    ]


def test_imports_by_keyword_and_under_a_notebooks_cell_magic_are_found(audit):
    cells = [
        {"cell_type": "code", "source": source}
        for source in ("%%time\nimport crewai", "%%bash\nls -l $HOME", "\n\n%pip install -q crewai")
    ]
    files = {
        "a.ipynb": json.dumps({"cells": cells}),
        "b.py": 'import_module(name="crewai")\npytest.importorskip("crewai")',
    }
    expected = [("import", 2), ("requirement", 3), ("import", 1), ("import", 2)]
    assert places(audit(files)[1]["findings"]) == expected


def test_it_says_when_there_was_no_store_to_read_traffic_from(project):
    assert [note["kind"] for note in project.json("audit")["notes"]] == ["unchecked"]
