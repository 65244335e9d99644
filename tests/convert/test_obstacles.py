"""What stops a conversion, and what the command says about it."""

import hashlib
import importlib
import json
import re
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest
from typer.testing import CliRunner

from turnout._cli.app import app
from turnout._convert.package import Package
from turnout._convert.refusals import Failed
from turnout._convert.verification import Verifier

pytestmark = [pytest.mark.extras, pytest.mark.crewai_versions]

CREW = """
    from crewai import Agent, Crew, Task
    agent = Agent(role="a", goal="b", backstory="c"{agent})
    task = Task(description="d", expected_output="e", agent=agent{task})
    crew = Crew(agents=[agent], tasks=[task]{crew})
    {then}
"""


def crew(**parts):
    return CREW.format(**dict.fromkeys(("agent", "task", "crew", "then"), "") | parts)


@pytest.mark.filterwarnings("error::DeprecationWarning:turnout")
def test_the_listing_names_what_stops_each_by_file_and_line(project, monkeypatch):
    monkeypatch.syspath_prepend(project.root / "src")
    project.write(
        ready=crew(agent=", memory=False, verbose=True"),
        stopped=crew(
            agent=", reasoning=True", task=", guardrail='Be kind', human_input=True", crew=", planning=True"
        ),
        late=crew(then="task.human_input = True"),
        local=crew(agent=", config={'llm': __import__('own').Own(model='mine')}"),
        own="from crewai import BaseLLM\nclass Own(BaseLLM):\n    def call(self): ...\n",
        broken="import crewai\nimport no_such_module\ncrew = crewai.Crew()\n",
        eager=crew(then="try: crew.kickoff()\n    except Exception: pass"),
        inside="from crewai import Crew\nclass App:\n    def __init__(self):\n        self.crew = Crew()\n",
        reads=crew(then="def log(_): print(task.output, agent.role)\n    task.callback = log"),
        src__desk__script="import neighbour\n" + dedent(crew()),
        src__desk__neighbour="",
        stateful=crew(
            then="import contextvars as c\n    WHO, SEEN, FIXED, DB = c.ContextVar('who'), {}, {}, None\n"
            "    task.callback = lambda _: (WHO, SEEN, FIXED, DB)"
        ),
        web="import stateful\nfrom stateful import FIXED, SEEN as S\nS['a'] = stateful.DB = FIXED.get(1)",
        config__agents_yaml="a:\n  role: a\n  knowledge_sources: [faq]\n",
        yamled="""
            from crewai import Agent, Crew
            from crewai.project import CrewBase, crew

            @CrewBase
            class Desk:
                @crew
                def crew(self):
                    return Crew(agents=[Agent(config=self.agents_config["a"])], tasks=self.tasks_config[1])
        """,
    )

    found = {each.spec: each.problems for each in project.survey()}

    assert {
        spec: [": ".join(line.split(": ")[:2])[:64] for line in lines] for spec, lines in found.items()
    } == {
        "broken:crew": ["broken.py:2: broken cannot be imported"],
        "eager:crew": ["eager.py:5: eager calls kickoff when it is imported. Put that un"],
        "inside:App": ["It builds a crew, but no function or method here returns it or r"],
        "stateful:crew": ["stateful.py:6: WHO", "stateful.py:6: SEEN", "stateful.py:6: DB"],
        "reads:crew": ["reads.py:5: task.output"],
        "desk.script:crew": ["src/desk/script.py:1: desk.script cannot be imported"],
        "late:crew": ["late.py:3: human_input"],
        "local:crew": ["local.py:2: mine"],
        "ready:crew": [],
        "stopped:crew": [
            *("stopped.py:2: reasoning", "stopped.py:3: guardrail"),
            *("stopped.py:3: human_input", "stopped.py:4: planning"),
        ],
        "yamled:Desk": ["config/agents.yaml:3: knowledge_sources", "yamled.py:8: self.tasks_config"],
    }
    assert "`--without knowledge` converts the rest." in found["yamled:Desk"][0]
    assert found["desk.script:crew"][0].endswith("`cd src/desk`, and convert script:crew.")


@pytest.mark.parametrize(
    ("needs", "decorator", "point"),
    [("before_tool_call",) * 3, ("on", "on(hooks.InterceptionPoint.OUTPUT)", "output")],
)
def test_a_global_hook_is_refused_though_no_run_would_show_it(project, needs, decorator, point):
    if not hasattr(importlib.import_module("crewai.hooks"), needs):
        pytest.skip("this CrewAI has no such hook")
    project.write(
        desk=crew(then=f"from crewai import hooks\n    @hooks.{decorator}\n    def veto(context): ...")
    )

    assert project.survey()[0].problems[0].startswith(f"desk.py:6: a hook at {point}:")
    assert project.survey(without=["hooks"])[0].problems == []


def test_what_would_be_frozen_or_really_called_is_refused(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "correct-horse")
    (project.root / "teams.txt").write_text("billing legal")
    project.write(
        desk="""
        import datetime, enum, os, pathlib
        from typing import Literal
        from crewai import Agent, Crew, Task
        from crewai.tools import BaseTool, tool
        from pydantic import BaseModel, Field

        MOST = 5
        Mood = enum.StrEnum("Mood", "GLAD CROSS")

        class Ticket(BaseModel):
            description: str = Field(description=f"At most {MOST}\\nwords")
            mood: Mood
            team: Literal[tuple(pathlib.Path("teams.txt").read_text().split())]
            due: str = Field(description=f"After {datetime.date.today()}")

        @tool("Look")
        def look(token: str = os.environ["SHOP_TOKEN"]) -> str:
            "Look."

        class Pay(BaseTool):
            name: str = "pay"
            description: str = "Pay."
            def _run(self): ...
            def run(self, *args, **options): ...

        agent = Agent(role="a", goal="b", backstory="c", tools=[look, Pay()])
        task = Task(description="d", expected_output="e", agent=agent, output_pydantic=Ticket)
        crew = Crew(agents=[agent], tasks=[task])
        """,
        other=crew(
            agent=", function_calling_llm='gpt-4o'", crew=",  # was postgres://me:hunter@db/shop\n    "
        ),
    )

    assert {": ".join(line.split(": ")[:2]) for each in project.survey() for line in each.problems} == {
        "desk.py:10: the computed enum of team",
        "desk.py:10: the computed description of due",
        "desk.py:16: the secret in token",
        "desk.py:24: Pay.run",
        "other.py:2: function_calling_llm",
        "other.py:4: a secret",
    }


def test_what_no_run_compared_is_said(project, mocker):
    mocker.patch.object(Verifier, "_harder", return_value=())
    project.write(
        desk="""
        from crewai import Agent, Crew, Task
        from crewai.events import CrewTestStartedEvent, crewai_event_bus

        @crewai_event_bus.on(CrewTestStartedEvent)
        def bill(source, event): ...

        def log(output):
            print(output.summary, output.raw.upper())

        def build(message, **options):
            if not message:
                raise ValueError("Say something")
            agent = Agent(role="a", goal="b", backstory=options.get("tone", "c"))
            task = Task(description="d", expected_output="e", agent=agent, callback=log)
            return Crew(agents=[agent], tasks=[task])
        """
    )

    def after_editing(before, after):
        moved = project.out / "desk.py"
        moved.write_text(moved.read_text().replace(before, after))
        return " ".join(project.check().problems)

    report = project.convert("desk:build")

    assert report.verdict == "identical", report.problems
    assert [note.split(". ")[0] for note in report.notes] == [
        "Gap: the graph passes nothing to `**options` of desk:build",
        "desk.py:4: Gap: the graph sends this listener no events",
        'Compared only until it failed: on the inputs {"message": ""}, the original fails: '
        "desk.py:12: ValueError: Say something.",
    ]
    assert "the graph fails: out/desk.py" in after_editing("ValueError", "Misspelt")
    assert re.search('the output lacks .* graph: "messages"', after_editing("summary", "messages"))


def test_without_converts_the_rest_and_lists_the_gap_at_each_check(project):
    project.write(desk=crew(crew=", memory=True"))

    report = project.convert("desk:crew", without=["memory"])

    gap = "Gap: the graph has no memory, and was compared with a crew that has none either."
    assert (report.verdict, report.notes) == ("identical", [gap])
    assert project.check().notes == [gap]


def test_one_graph_does_not_replace_another(project):
    project.write(desk=crew(), out__graph="")
    record = {"source": "till:crew", "without": [], "files": {"graph.py": hashlib.sha256().hexdigest()}}
    (project.root / "out/conversion.json").write_text(json.dumps(record))

    assert project.convert("desk:crew").problems[0].startswith("out was converted from till:crew.")
    assert project.convert("desk:crow").problems[0].startswith('desk has no "crow".')
    assert project.files()["graph.py"] == ""


def test_the_users_code_reaches_nothing_and_a_crew_that_never_ends_is_not_verified(project):
    sqlite3.connect(project.root / "shop.db").execute("create table seen (one)").connection.close()
    (project.root / "keep.txt").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        project.write(
            desk=f"""
            import contextlib, os, sqlite3, subprocess, sys, urllib.request
            import httpx
            from crewai import Agent, Crew, Task
            from turnout import effect

            URL = "http://127.0.0.1:{server.getsockname()[1]}/"

            @effect
            def mail(to: str) -> None:
                sys.exit("the effect ran")

            def prepare(inputs):
                mail("ana")
                with open("keep.txt", "a") as file:
                    file.write(" and more")
                with contextlib.closing(sqlite3.connect("shop.db")) as database, database:
                    database.execute("insert into seen values (1)")
                for do, what in ((os.remove, "keep.txt"), (subprocess.run, ["touch", "x"]), (httpx.get, URL)):
                    with contextlib.suppress(OSError, httpx.HTTPError):
                        do(what)
                urllib.request.urlopen(URL, timeout=1)

            def build():
                agent = Agent(role="a", goal="b", backstory="c")
                task = Task(description="d", expected_output="e", agent=agent)
                return Crew(agents=[agent], tasks=[task], before_kickoff_callbacks=[prepare])
            """
        )

        report = project.convert("desk:build")

        with pytest.raises(BlockingIOError):
            server.accept()
    assert report.verdict == "unverified"
    assert "desk.py:21: URLError" in report.problems[0]
    assert "makes no outside call" in report.problems[0]
    assert (project.root / "keep.txt").read_text() == "mine"
    assert not (project.root / "x").exists()
    assert sqlite3.connect(project.root / "shop.db").execute("select * from seen").fetchall() == []


def test_a_thread_of_the_users_reaches_nothing_while_the_package_is_written(project, mocker):
    project.write(desk=crew())

    def write(*_):
        (project.root / "ours.txt").write_text("")
        with ThreadPoolExecutor() as pool:
            pool.submit((project.root / "theirs.txt").write_text, "")
            raise Failed(str(pool.submit(socket.create_connection, server.getsockname()).exception()))

    mocker.patch("turnout._convert.conversion.capture")
    mocker.patch.object(Package, "write", write)
    with socket.create_server(("127.0.0.1", 0)) as server:
        report = project.convert("desk:crew")

    assert "makes no outside call" in report.problems[0]
    assert [file.name for file in project.root.glob("*.txt")] == ["ours.txt"]


@pytest.mark.parametrize(
    ("spec", "out", "message"),
    [
        ("desk:agent", "out", "desk:agent is of type Agent. Name a Crew"),
        ("desk:missing", "out", 'desk has no "missing"'),
        (
            "desk:build",
            "out",
            "desk.py:5: desk:build cannot be built: KeyError: 'sample tier'. If it needs other",
        ),
        ("desk:crew", "desk", "desk is a file of yours already"),
        ("desk:crew", "json", "json is the name of another module"),
        ("desk:crew", "my-graph", "Python cannot import"),
        ("desk:crew", "old/graph", "old/__init__.py: old: It imports crewai"),
    ],
)
def test_a_wrong_source_or_folder_is_named_and_nothing_is_written(project, spec, out, message):
    project.write(desk=crew(then="def build(tier): return {}[tier]"))
    (project.root / "old").mkdir()
    (project.root / "old" / "__init__.py").write_text("import crewai\n")

    report = project.convert(spec, out)

    assert message in report.problems[0]
    assert not (project.root / out).exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--check"], 2, "Name both ends"),
        (["desk"], 2, "Write MODULE:NAME"),
        (["desk:crew", "--inputs", "[1]"], 2, "--inputs takes an object"),
        (["desk:crew", "--inputs", "absent.json"], 2, "absent.json"),
        (
            ["desk.py:crew", "--out", "out", "--timeout", "0.1"],
            1,
            "Stopped after 0.1 s, while importing crewai",
        ),
    ],
)
def test_the_command_explains_wrong_usage_and_keeps_its_time_limit(project, arguments, status, message):
    result = CliRunner().invoke(app, ["convert", *arguments, "--json"])

    assert result.exit_code == status
    assert message in str(json.loads(result.stdout))
