"""Crews of each shape, converted and verified against the installed CrewAI."""

import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.convert.projects import project_in
from turnout import ConversationKey, Dispatcher, Route, Turn
from turnout._convert.stage.scenarios import Scenario
from turnout._convert.verification import Verified, Verifier
from turnout.testing import ModelError, ScriptedModel, ToolCall

pytestmark = [pytest.mark.extras, pytest.mark.crewai_versions]

SHOP = '''
    from datetime import datetime
    from pathlib import Path

    from crewai import LLM, Agent, Crew, Task, TaskOutput
    from crewai.tools import BaseTool, tool
    from pydantic import BaseModel

    from turnout import effect

    CALLED: list[object] = []


    class Ticket(BaseModel):
        summary: str
        urgent: bool


    @tool("Find order")
    def find_order(number: int) -> dict[str, int]:
        """Look an order up."""
        CALLED.append(number)  # for the test
        return {"number": number}


    @tool("Find invoice")
    def find_invoice(config: str) -> str:
        """Look an invoice up."""
        return f"paid by {config}"


    class Refund(BaseTool):
        name: str = "refund"
        description: str = f"Refund an order from before {datetime.now().astimezone().year + 1}."
        uses: int = 0

        @effect(ignore=["self"])
        def _run(self, number: int, reason: str = "none") -> str:
            CALLED.append("refund")
            self.uses += 1
            return "done"


    def short(output: TaskOutput) -> tuple[bool, str]:
        return len(output.raw) < 500, output.raw


    def log(output: TaskOutput) -> None:
        CALLED.append("log")


    def build(message: str, history: list[str] | None = None) -> Crew:
        tools = [find_order, Refund()]
        text = f"{Path('policy.txt').read_text()} It is {datetime.now().astimezone()}. They say: {message}"
        if history:
            text += f"\\nEarlier: {history}"
        if len(message) > 1000:
            tools.append(find_invoice)
        clerk = Agent(role="Clerk", goal="Help {customer}", backstory="Kind.", tools=tools, max_iter=6)
        writer = Agent(role="Writer", goal="Write", backstory="Brief.", llm=LLM("gpt-4o", seed=7))
        look = Task(
            description=text, expected_output="Facts.", agent=clerk, output_pydantic=Ticket, callback=log
        )
        reply = Task(
            description="Reply.",
            expected_output="A reply.",
            agent=writer,
            context=[look],
            guardrail=short,
            output_file="replies/last.md",
        )
        return Crew(agents=[clerk, writer], tasks=[look, reply])
'''
TICKET = '{"summary": "late", "urgent": true}'
INPUTS = {"inputs": {"customer": "Ana", "message": "Where is {customer}'s {order}?"}}


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shop = project_in(tmp_path_factory.mktemp("shop"), monkeypatch)
        shop.write(shop__crew=SHOP)
        (shop.root / "policy.txt").write_text("No refunds after a month.")
        shop.report = shop.convert("shop.crew:build", "shop/support")
        shop.called = [*sys.modules["shop.crew"].CALLED, *sys.modules["shop.support.crew"].CALLED]
        shop.as_written = shop.files()
        shop.forget()
    return shop


@pytest.fixture
def shop(converted, monkeypatch):
    monkeypatch.chdir(converted.root)
    monkeypatch.syspath_prepend(converted.root)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(converted.scratch))
    yield converted
    shutil.rmtree("replies", ignore_errors=True)
    for name, text in converted.as_written.items():
        (converted.out / name).write_text(text)
    converted.forget()


@pytest.fixture
def model(monkeypatch):
    """Serves `model.replies`. A request with both tools and a schema is one that CrewAI 1.14 repeats."""

    def reply(request):
        is_repeated = request.tools and "response_format" in request.body and isinstance(replies[0], ToolCall)
        return replies[0] if is_repeated else replies.pop(0)

    with ScriptedModel(reply) as model:
        model.replies = replies = []
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "scripted")
        yield model


@pytest.fixture(params=["plain answers", pytest.param("every scenario", marks=pytest.mark.thorough)])
def depth(request, mocker):
    """The harder scenarios take most of a conversion's time, and `converted` plays them once."""
    if request.param == "plain answers":
        mocker.patch.object(Verifier, "_harder", return_value=())


def test_a_factory_is_identical_in_every_scenario_and_nothing_real_ran(shop):
    report = shop.report

    assert report.verdict == "identical", "\n".join(report.problems)
    assert {
        *("tool calls", "parallel calls", "tool errors", "bad arguments", "the iteration limit"),
        *("broken structured answers", "one rejected answer", "another day"),
    } < set(report.scenarios)
    assert report.runs - report.finished == 1  # every answer rejected
    assert shop.called == []
    assert not (shop.root / "replies").exists()
    assert [note.split()[0] for note in report.notes] == ["shop.crew.CALLED", "shop/crew.py:57:"]
    assert '"history": [each["content"] for each in turn.history]' in report.route


def test_check_names_the_code_that_has_changed_on_either_side_where_no_run_can_tell(shop, mocker):
    mocker.patch.object(Verifier, "compare", return_value=Verified())
    mocker.patch.object(Verifier, "original_ends", True)
    edited = shop.as_written["crew.py"].replace('@effect(ignore=["self"])', "# a comment")
    edited = (
        edited.replace("< 500", "< 900").replace("Refund()]", "Refund(uses=1)]").replace("for the test", "")
    )
    (shop.out / "crew.py").write_text(edited)

    report = shop.check()

    assert report.verdict == "unverified"
    assert [line.split()[1] for line in report.problems] == ["Refund._run", "short"]
    assert any("build is not as in the original" in note for note in report.notes)


def test_a_call_with_no_inputs_or_from_a_checkpoint_says_what_is_wrong(shop):
    importlib.import_module("shop.support")
    graph = sys.modules["shop.support.graph"].builder.compile(InMemorySaver(), interrupt_after=["prepare"])
    config = {"configurable": {"thread_id": "1"}}

    with pytest.raises(ValueError, match="Give the graph its inputs as"):
        graph.invoke(INPUTS["inputs"], config)
    graph.invoke(INPUTS, config)
    with pytest.raises(LookupError, match="cannot resume"):
        graph.invoke(None, config)


def test_the_package_keeps_the_code_and_freezes_nothing(shop):
    everything = "\n".join(shop.as_written.values())

    assert "CALLED.append(number)  # for the test" in shop.as_written["crew.py"]
    assert '@effect(ignore=["self"])' in shop.as_written["crew.py"]
    assert '"Find invoice": ToolSpec(' in shop.as_written["wording.py"]  # though no run reached it
    assert not re.search(
        r"No refunds|It is 20|before 20|sample|scripted|import crewai|from crewai", everything
    )


def test_the_package_passes_ruff(shop):
    def run(*command):
        ran = subprocess.run([sys.executable, "-m", *command, "shop/support"], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr

    run("ruff", "check", "--no-cache")
    run("ruff", "format", "--no-cache", "--check")


def test_the_graph_draws_streams_checkpoints_and_leaves_a_customers_braces_alone(shop, model):
    package = importlib.import_module("shop.support")
    model.replies += [ToolCall("find_order", {"number": 7}), TICKET, "It comes today."]
    graph = sys.modules["shop.support.graph"].builder.compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}

    chunks = list(graph.stream(INPUTS, config, stream_mode="messages"))

    words = [chunk.content for chunk, about in chunks if about["langgraph_node"] == "reply" and chunk.content]
    assert words == ["It ", "comes ", "today."]
    assert (
        graph.get_state(config).values["output"] == Path("replies/last.md").read_text() == "It comes today."
    )
    assert "look --> reply;" in package.graph.get_graph().draw_mermaid()
    system, task = (message["content"] for message in model.requests[0].messages)
    assert "Help Ana" in system
    assert "Where is {customer}'s {order}?" in task
    assert sys.modules["shop.support.crew"].CALLED == [7, "log"]


def test_a_route_streams_the_last_task(shop, model, monkeypatch):
    monkeypatch.setenv("MIGRATE_SUPPORT_TO_LANGGRAPH", "true")
    model.replies += [TICKET, "It comes today."]
    graph = importlib.import_module("shop.support").graph
    adapters = {"to_input": lambda turn: INPUTS, "to_outcome": lambda values, turn: values["output"]}
    dispatcher = Dispatcher(legacy=None, routes=[Route("SUPPORT", graph, stream=["reply"], **adapters)])

    *tokens, outcome = dispatcher.stream(Turn(ConversationKey("acme", "shop", "1"), "SUPPORT", "Hello"))

    assert [token.text for token in tokens] == ["It ", "comes ", "today."]
    assert outcome.message == "It comes today."


def test_a_tool_keeps_what_it_sets_on_itself_and_may_name_an_argument_config(shop, model):
    moved = importlib.import_module("shop.support.crew")
    refund = moved.Refund()
    clerk = moved.Agent(role="a", goal="b", backstory="c", tools=[refund, moved.find_invoice])
    model.replies += [
        ToolCall("refund", {"number": 7}),
        ToolCall("find_invoice", {"config": "card"}),
        "Done.",
    ]

    clerk.kickoff("Hello")

    assert refund.uses == 1
    assert "paid by card" in [message["content"] for message in model.requests[-1].messages]


def test_a_models_error_repeats_no_tool(shop, model):
    model.replies += [ToolCall("refund", {"number": 7}), ModelError(400)]

    with pytest.raises(Exception, match="The script asked for this error"):
        importlib.import_module("shop.support").graph.invoke(INPUTS)

    assert sys.modules["shop.support.crew"].CALLED == ["refund"]


@pytest.mark.parametrize(
    ("file", "before", "after", "shown"),
    [
        ("crew.py", "context=[look]", "context=[]", "plain answers.*request 2 differs at messages.1.content"),
        ("wording.py", "{backstory}", "{backstory}!", r"request 1 differs at messages.0.*graph: .*Kind\.!"),
        ("crew.py", "[find_order, ", "[find_invoice, ", "request 1 differs at tools.0.function.name"),
        ("runtime/run.py", "else output.raw,", 'else "",', "written file 1 differs at text"),
        pytest.param(
            *("crew.py", "max_iter=6", "max_iter=5", "With (bad arguments|the iteration limit).*request"),
            marks=pytest.mark.thorough,
        ),
    ],
    ids=["a dropped context", "a changed prompt", "a swapped tool", "an empty file", "a lower limit"],
)
def test_check_catches_a_planted_fault(shop, file, before, after, shown):
    edited = shop.as_written[file].replace(before, after)
    assert edited != shop.as_written[file]
    (shop.out / file).write_text(edited)

    report = shop.check()

    assert report.verdict == "different"
    assert re.search(shown, " ".join(report.problems)), report.problems
    assert (shop.out / file).read_text() == edited


@pytest.mark.thorough
def test_converting_again_gives_the_same_bytes(shop, mocker):
    mocker.patch.object(Verifier, "compare", return_value=Verified(finished=1))  # the rest of this file's job
    shutil.rmtree(shop.out)

    shop.convert("shop.crew:build", "shop/support")

    assert shop.files() == shop.as_written


def test_an_edited_file_is_never_overwritten(shop, mocker):
    mocker.patch("turnout._convert.conversion.capture", return_value=shop.as_written["wording.py"])
    mocker.patch.object(Verifier, "rehearse")
    (shop.out / "graph.py").write_text(edited := shop.as_written["graph.py"] + "# mine\n")
    (shop.out / "crew.py").write_bytes(shop.as_written["crew.py"].replace("\n", "\r\n").encode("utf-8-sig"))
    (shop.out / "wording.py").unlink()

    report = shop.convert("shop.crew:build", "shop/support")

    assert report.verdict == "refused"
    assert [problem.split(": ")[:2] for problem in report.problems] == [
        ["shop/support/graph.py", "an edited file"]
    ]
    assert (shop.out / "graph.py").read_text() == edited
    assert not (shop.out / "wording.py").exists()


@pytest.mark.usefixtures("depth")
def test_a_crewbase_class_with_yaml_hooks_and_two_providers(project):
    project.write(
        config__agents_yaml="""
            scout:
              role: >
                Scout of {topic}
              goal: Find
              backstory: Keen.
              llm: claude
              tools: [search]
              max_iter: 2
              memory: false
            judge: {role: Judge, goal: Rate, backstory: Fair., llm: anthropic/claude-3-5-haiku-latest}
            editor: {role: Editor, goal: Edit, backstory: Calm., llm: ollama/llama3}
        """,
        config__tasks_yaml="""
            gather: {description: "Gather for {reader}.", expected_output: Notes., agent: scout}
            sum_up: {description: Sum up., expected_output: A digest., agent: scout, output_json: Digest}
            rate: {description: Rate., expected_output: A mark., agent: judge}
            polish:
              {description: Polish., expected_output: Text., agent: editor, context: [gather], markdown: true}
        """,
        news="""
            from crewai import LLM, Agent, Crew, Process, Task
            from crewai.project import CrewBase, after_kickoff, agent, before_kickoff, crew
            from crewai.project import llm, output_json, task, tool
            from crewai.tools.base_tool import Tool
            from langchain_core.tools import StructuredTool
            from pydantic import BaseModel

            def look_up(words: str) -> str:
                return words

            class Brief(BaseModel):
                lines: list[str]

            @CrewBase
            class News:
                agents_config = "config/agents.yaml"

                @output_json
                class Digest(BaseModel):
                    points: list[str]

                @before_kickoff
                def address(self, inputs):
                    return {**inputs, "reader": inputs["name"].title()}

                @after_kickoff
                def sign(self, result):
                    result.raw += self.agents_config["editor"]["role"]
                    return result

                @llm
                def claude(self):
                    return LLM(model="anthropic/claude-sonnet-4-5", temperature=0.2)

                @tool
                def search(self):
                    return Tool.from_langchain(StructuredTool.from_function(look_up, description="Search."))

                @agent
                def scout(self) -> Agent:
                    return Agent(config=self.agents_config["scout"])

                @agent
                def editor(self) -> Agent:
                    return Agent(config=self.agents_config["editor"], goal="Edit well")

                @task
                def gather(self) -> Task:
                    return Task(config=self.tasks_config["gather"], output_json=Brief)

                @task
                def sum_up(self) -> Task:
                    return Task(config=self.tasks_config["sum_up"])

                @agent
                def judge(self) -> Agent:
                    return Agent(config=self.agents_config["judge"])

                @task
                def rate(self) -> Task:
                    return Task(config=self.tasks_config["rate"], output_pydantic=Brief)

                @task
                def polish(self) -> Task:
                    return Task(config=self.tasks_config["polish"])

                @crew
                def crew(self) -> Crew:
                    return Crew(agents=self.agents, tasks=self.tasks, process=Process.sequential)
        """,
    )

    report = project.convert("news:News")

    assert (report.verdict, report.notes) == ("identical", []), "\n".join(report.problems)
    assert report.finished == report.runs
    assert 'TASKS = ["gather", "sum_up", "rate", "polish"]' in project.files()["graph.py"]
    assert '"topic": turn.context["topic"]' in report.route
    assert "yaml" not in project.files()["news.py"]


TEAM = """
    from crewai import Agent, Crew, Process, Task

    def member(role, **options):
        config = {"role": role, "goal": "Help", "verbose": True}
        return Agent(config=config, backstory="Old hand.", max_iter=3, **options)

    def job(text, agent=None, **options):
        return Task(description=text, expected_output="Text.", agent=agent, **options)
"""


@pytest.mark.thorough
def test_async_tasks_are_parallel_nodes_and_an_agent_delegates(project, mocker):
    answers = mocker.spy(Scenario, "answer")
    project.write(
        team=TEAM
        + """
    lead, left, right = member("Lead", allow_delegation=True), member("Left"), member("Right")
    brief = job("Brief on {topic}.", left)
    one = job("One.", left, async_execution=True)
    two = job("Two.", right, async_execution=True, context=[brief])
    merge = job("Merge.", lead)
    spare = Agent(role="Spare, and idle\\n", goal="Wait", backstory="Idle hand.", llm="o3-mini")
    crew = Crew(agents=[lead, left, right, spare], tasks=[brief, one, two, merge])
    """
    )

    report = project.convert("team:crew")

    assert report.verdict == "identical", "\n".join(report.problems)
    assert "delegation" in report.scenarios
    assert 'builder.add_edge(["one", "two"], "merge")' in project.files()["graph.py"]
    assert any("Idle hand." in call.args[1].text for call in answers.call_args_list)  # it has no task


@pytest.mark.usefixtures("depth")
def test_a_hierarchical_crew_whose_tasks_depend_on_its_inputs_is_a_subgraph(project):
    project.write(
        team=TEAM
        + """
    from crewai.tools import tool

    @tool("Quote", result_as_answer=True)
    def quote(item: str) -> str:
        "Give the price."

    @tool("Stock")
    def stock() -> str:
        "Say what there is."

    def step(finish):
        raise SystemExit("The real callback ran.")

    def build(tier: str = "basic"):
        staff = [member("Sales", tools=[stock, quote]), member("Legal")]
        tasks = [job("Answer.")]
        if tier == "gold":
            tasks.append(job("Follow up.", staff[0]))
        boss = member("Boss", allow_delegation=True)
        options = {"process": Process.hierarchical, "manager_agent": boss, "verbose": True}
        return Crew(agents=staff, tasks=tasks, step_callback=step, **options)
    """
    )

    report = project.convert("team:build")

    assert (report.verdict, report.notes) == ("identical", []), "\n".join(report.problems)
    assert "as_subgraph()" in project.files()["graph.py"]


def test_no_wording_of_crewai_is_in_this_repository():
    from crewai.utilities.i18n import I18N

    texts = [I18N().slice(name) for name in ("role_playing", "expected_output", "task_with_context")]
    texts += [I18N().errors(name) for name in ("force_final_answer", "validation_error")]
    phrases = {max(re.split(r"\{\w+\}|\n", text), key=len).strip()[:40] for text in texts}
    root = Path(__file__).parents[2]
    folders = [root / name for name in ("services", "docs", "scripts", "tests")]
    files = [
        root / "README.md",
        *(f for each in folders for f in each.rglob("*") if f.suffix in (".py", ".md")),
    ]

    assert [str(file) for file in files if any(each in file.read_text("utf-8") for each in phrases)] == []
