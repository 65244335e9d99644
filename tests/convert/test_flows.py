"""Flows with no model in them, each played by CrewAI and as its graph."""

import asyncio
import importlib
import sys
from textwrap import dedent

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError

from turnout._convert import flows
from turnout._convert.flows import habits
from turnout._convert.refusals import Refused
from turnout._convert.target import Target

pytestmark = [pytest.mark.extras, pytest.mark.crewai_versions]

HEAD = """\
import asyncio, enum, threading
from crewai.flow.flow import Flow, and_, listen, or_, router, start
from crewai.flow.human_feedback import human_feedback
from crewai.flow.persistence import persist
from pydantic import BaseModel, Field

"""


class Project:
    def __init__(self, root):
        self.root = root

    def convert(self, text):
        self.text = HEAD + dedent(text)
        (self.root / "desk.py").write_text(self.text)
        importlib.invalidate_caches()
        module = importlib.import_module("desk")
        self.flow = module.Desk
        self.plan = flows.plan(Target("desk:Desk", module, "Desk", self.flow), self.root / "out", frozenset())
        (self.root / "out").mkdir()
        for name, content in {"__init__.py": "", **self.plan.files}.items():
            (self.root / "out" / name).write_text(content)
        importlib.invalidate_caches()
        self.graph = importlib.import_module("out.graph").graph

    def both(self, **inputs):
        """The graph's output and final state, which must be the Flow's."""
        with self.plan.guard():
            expected = self.plan.run(inputs)
        values = self.graph.invoke({"inputs": inputs})
        assert (values["output"], values["structured"]) == expected
        return expected

    def refusals(self, text):
        """Each feature, with the line that it points at."""
        with pytest.raises(Refused) as refused:
            self.convert(text)
        lines = self.text.splitlines()
        assert {each.file for each in refused.value.refusals} == {str(self.root / "desk.py")}
        return [(each.feature, lines[each.line - 1].strip()) for each in refused.value.refusals]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "data"))
    yield Project(tmp_path)
    for name in [name for name in sys.modules if name.split(".")[0] in ("desk", "out")]:
        del sys.modules[name]


def test_a_router_branches_and_an_exclusive_or_joins(project):
    project.convert("""
        class Kind(enum.Enum):
            REFUND = "refund"

        class Case(BaseModel):
            message: str = ""
            log: list[str] = []

        class Desk(Flow[Case]):
            greeting = "Hello"

            def note(self, text):
                self.state.log.append(text)

            @start()
            def read(self):
                self.note("read")  # kept for the audit
                return self.state.message.lower()

            @router(read)
            def sort(self, text):
                if "refund" in text:
                    return Kind.REFUND
                if text:
                    return "question"

            @listen("refund")
            def pay(self):
                self.note("paid")
                return "Paid."

            @listen("question")
            def explain(self, given):
                return f"About {given}."

            @listen(or_(pay, explain))
            def done(self, answer):
                return f"{self.greeting}. {answer}"
    """)
    assert project.both(message="A REFUND") == (
        "Hello. Paid.",
        {"message": "A REFUND", "log": ["read", "paid"]},
    )
    assert project.both(message="hours")[0] in ("Hello. About question.", "Hello. About hours.")
    assert project.both(message="") == (None, {"message": "", "log": ["read"]})
    edges = {(edge.source, edge.target) for edge in project.graph.get_graph().edges}
    assert {("sort", "pay"), ("sort", "explain"), ("pay", "done"), ("explain", "done")} < edges
    assert "# kept for the audit" in project.plan.files["steps.py"]
    assert not any("crewai" in text for text in project.plan.files.values())
    assert "refund" in [inputs["message"] for inputs in project.plan.inputs]


def test_async_steps_join_on_an_untyped_state(project):
    project.convert("""
        class Desk(Flow):
            def __init__(self, **settings):
                super().__init__(**settings)
                self.lock, self.visits = threading.Lock(), []

            @start()
            async def price(self):
                await asyncio.sleep(0)
                self.state["price"] = len(self.state["item"])

            @start()
            def stock(self):
                with self.lock:
                    self.visits.append("stock")
                self.state["scratch"] = 2

            @listen(stock)
            def reserve(self):
                self.state["count"] = self.state.pop("scratch")

            @listen(and_(price, "reserve"))
            async def total(self, _):
                return self.state["price"] * self.state["count"], self.visits, self.state["id"]
    """)
    expected = (6, ["stock"], "7"), {"id": "7", "item": "tea", "price": 3, "count": 2}
    assert project.both(item="tea", id="7") == expected
    assert asyncio.run(project.graph.ainvoke({"inputs": {"item": "tea", "id": "7"}}))["output"] == expected[0]


def test_a_retry_loop_goes_round_and_stops_where_the_flow_does(project):
    project.convert("""
        class Desk(Flow):
            max_method_calls = 12

            @start("retry")
            def draft(self):
                self.state["drafts"] = self.state.get("drafts", 0) + 1

            @router(draft)
            def review(self):
                return "good" if self.state["drafts"] >= self.state["needed"] else "retry"

            @listen("good")
            def publish(self):
                return self.state["drafts"]
    """)
    assert project.both(needed=12)[0] == 12
    for play in (project.plan.run, lambda inputs: project.graph.invoke({"inputs": inputs})):
        with pytest.raises(RecursionError, match=r"review.* 12 times"):
            play({"needed": 13})


def test_a_computed_label_fans_out_and_the_last_of_parallel_ends_is_fixed(project):
    project.convert("""
        class Desk(Flow):
            @start()
            def begin(self): ...

            @router(begin)
            def choose(self):
                return self.state["way"]

            @listen("tell")
            def mail(self):
                threading.Event().wait(0.05)
                return "mailed"

            @listen("tell")
            def text(self):
                return "texted"

            @listen(and_("check", begin))
            def audit(self):
                return "audited"
    """)
    assert [project.both(way=way)[0] for way in ("tell", "nowhere")] == ["texted", "nowhere"]
    assert "mail, text end the Flow in parallel" in project.plan.notes[0]
    assert project.plan.unchecked()[0].startswith("Not verified, because no run finished it: audit.")
    assert project.both(way="check")[0] == "audited"
    assert project.plan.unchecked() == []


def test_a_label_that_returns_to_an_or_converts_only_where_crewai_follows_it(project):
    text = """
        class Desk(Flow):
            @start()
            def load(self):
                self.state["rounds"] = 0

            @listen(or_(load, "again"))
            def score(self):
                self.state["rounds"] += 1

            @router(score)
            def ask(self):
                return "again" if self.state["rounds"] < 3 else "enough"
    """
    if habits.label_repeats_or():
        project.convert(text)
        assert project.both() == ("enough", {"rounds": 3})
    else:
        assert project.refusals(text) == [("or_ over steps that both run", '@listen(or_(load, "again"))')]
        assert project.flow().kickoff() == "again"


def test_a_persisted_state_is_what_was_saved_given_back(project):
    project.convert("""
        class Chat(BaseModel):
            message: str = ""
            heard: list[str] = []

        @persist()
        class Desk(Flow[Chat]):
            @start()
            def hear(self):
                self.state.heard.append(self.state.message)
                return " ".join(self.state.heard)
    """)
    assert "@persist" in project.plan.notes[0]
    project.both(id="7", message="verifying")
    saved = {}
    for message, reply in (("one", "one"), ("two", "one two")):
        values = project.graph.invoke({"inputs": {**saved, "id": "7", "message": message}})
        saved = values["saved"]
        assert values["output"] == project.flow().kickoff({"id": "7", "message": message}) == reply


SHAPE = """
    class Desk(Flow):
        def count(self):
            self.state["seen"].append(1)

        @start()
        def one(self):
            {one}

        {mark}
        def two(self):
            {two}

        {last}
        def three(self, given):
            return given
"""
ONE_FIELD = "parallel steps that change one field"


@pytest.mark.parametrize(
    ("parts", "feature", "line"),
    [
        ({"mark": "@listen(one)", "last": "@listen(or_(one, two))"}, "or_ over steps that both run", "last"),
        ({"last": "@listen(or_(one, two))"}, "or_ as a race", "last"),
        ({"last": "@listen(and_(one, two))"}, "the argument of and_", "last"),
        ({"one": "self.count()", "two": "self.state['seen'] = []"}, ONE_FIELD, "mark"),
        ({"one": "self.state['a'] = 1", "two": "print(self.state.get('a'))"}, ONE_FIELD, "mark"),
        ({"two": "self.remember('it')"}, "self.remember", "two"),
        ({"two": "Desk().kickoff()"}, "Desk", "two"),
        ({"last": "@human_feedback(message='Good?')"}, "@human_feedback", "last"),
        ({"last": "seen: list[int] = []"}, "seen", "last"),
        ({"last": "stream = True"}, "stream", "last"),
        ({"last": "@listen('one'.lower())"}, "'one'.lower()", "last"),
    ],
)
def test_what_a_graph_would_play_differently_is_refused_at_its_line(project, parts, feature, line):
    parts = {"one": "pass", "mark": "@start( )", "two": "pass", "last": "@listen(one)", **parts}
    assert project.refusals(SHAPE.format(**parts)) == [(feature, parts[line])]


def test_parallel_writes_that_the_source_hides_are_an_error_and_not_a_lost_update(project):
    project.convert(
        SHAPE.format(one="self.state.update(a=1)", mark="@start()", two="self.state.update(a=2)", last="")
    )
    with pytest.raises(InvalidUpdateError, match=r"Two parallel steps changed \['a'\]"):
        project.graph.invoke({"inputs": {}})


def test_tests_and_labels_are_tried_as_answers_and_a_checkpointer_keeps_no_run_for_the_next(project):
    project.convert("""
        class Desk(Flow):
            max_method_calls: int = 2

            @start()
            def read(self):
                return "order" if self.state["text"].startswith("ORDER") else self.state["text"]

            @router(read)
            def sort(self, label):
                return label

            @listen("chat")
            def talk(self):
                return "Hello."
    """)
    graph = sys.modules["out.graph"].builder.compile(InMemorySaver())

    for key in "abc":
        values = graph.invoke({"inputs": {"text": "chat", key: 1}}, {"configurable": {"thread_id": "1"}})

    assert values == {"output": "Hello.", "structured": {"text": "chat", "c": 1}}
    assert project.plan.answers == ["ORDER", "chat"]
