"""Flows whose steps ask a model, converted and verified against the installed CrewAI."""

import json
import pickle

import pytest

from turnout import ConversationKey, Dispatcher, Turn
from turnout._convert.verification import Verifier
from turnout.testing import ScriptedModel

pytestmark = [pytest.mark.extras, pytest.mark.crewai_versions]

DESK = """
    import asyncio, threading

    from crewai import Agent, Crew, Task
    from crewai.flow.flow import Flow, listen, or_, router, start
    from crewai.flow.persistence import persist
    from pydantic import BaseModel


    class Note(BaseModel):
        text: str


    class Case(BaseModel):
        message: str = ""
        notes: list[Note] = []


    def clerk() -> Agent:
        return Agent(role="Clerk", goal="Help", backstory="You know the shop.")


    @persist()
    class Desk(Flow[Case]):
        @start()
        def read(self) -> None:
            self.state.message = self.state.message.strip()
            self.state.notes.append(Note(text=self.state.message))

        @router(read)
        def sort(self) -> str:
            return "refund" if "REFUND" in clerk().kickoff(f"Sort: {self.state.message}").raw else "other"

        @listen("refund")
        async def pay(self) -> str:
            async def ask(part: str) -> None:
                task = Task(description="Refund {message}", expected_output=part, agent=clerk())
                wait = 0.3 if (part == "goods") == (__name__ == "desk") else 0
                slow = [lambda inputs: threading.Event().wait(wait) or inputs]
                crew = Crew(agents=[task.agent], tasks=[task], before_kickoff_callbacks=slow)
                answer = await crew.kickoff_async({"message": self.state.message})
                self.state.notes.append(Note(text=answer.raw))

            # Which of the two is slower depends on the side, as it would on luck.
            await asyncio.gather(ask("goods"), ask("postage"))
            return self.state.notes[-1].text

        @listen("other")
        def repeat(self) -> str:
            return " and ".join(note.text for note in self.state.notes)

        @listen(or_(pay, repeat))
        def reply(self, text: str) -> str:
            return f"Desk: {text}"
"""


def test_a_flow_converts_with_its_crew_and_agent_and_its_route_keeps_the_state(project, monkeypatch):
    project.write(desk=DESK)
    (project.root / "trained_agents_data.pkl").write_bytes(
        pickle.dumps({"Clerk": {"suggestions": ["Smile."]}})
    )
    report = project.convert("desk:Desk")
    assert (report.verdict, report.problems) == ("identical", [])
    assert report.finished > 3
    assert "Smile." in project.files()["wording.py"]
    assert 'the answer "REFUND"' in report.scenarios
    assert not [note for note in report.notes if note.startswith("Not verified")]
    assert not [name for name, text in project.files().items() if "from crewai" in text]

    names = {}
    exec(report.route, names)
    dispatcher = Dispatcher(None, [names["route"]])
    context = {}
    with ScriptedModel(["No.", "No."]) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "scripted")
        for message in (" one ", "two"):
            outcome = dispatcher.dispatch(Turn(ConversationKey("t", "a", "s"), "OUT", message, context))
            context = json.loads(json.dumps(outcome.context))
    assert outcome.message == "Desk: one and two"

    steps = project.out / "steps.py"
    steps.write_text(steps.read_text().replace("Refund {message}", "Pay {message}"))
    checked = project.check()
    assert checked.verdict == "different"
    assert checked.problems[0].startswith('With the answer "REFUND"')


def test_a_flow_that_always_fails_is_not_verified_until_it_gets_inputs_that_work(project):
    project.write(
        desk="""
        from crewai.flow.flow import Flow, start

        class Desk(Flow):
            @start()
            def halve(self):
                return {"ten": 10}[self.state["word"]] / 2
        """
    )
    report = project.convert("desk:Desk")
    assert report.verdict == "unverified"
    assert "desk.py:6: KeyError" in report.problems[0]
    assert project.convert("desk:Desk", inputs=['{"word": "ten"}']).verdict == "identical"
    assert project.check().verdict == "identical"


def test_a_tool_that_no_run_made_is_not_verified_until_an_answer_leads_to_it(project, mocker):
    mocker.patch.object(Verifier, "_harder", return_value=())
    project.write(
        desk="""
        from crewai import LLM, Agent
        from crewai.flow.flow import Flow, listen, router, start
        from crewai.tools import BaseTool

        class Find(BaseTool):
            name: str = "find"
            description: str = "Find."
            region: str = "eu"
            def _run(self): ...

        class Pay(Find):
            name: str = "pay"

        class Desk(Flow):
            @start()
            def read(self):
                return LLM("gpt-4o").call("Sort it.")

            @router(read)
            def sort(self, answer):
                return answer.removeprefix("Label: ")[::-1]

            @listen("yap")
            def pay(self):
                tools = [Find(region="us"), Pay(region=str(1))]
                return Agent(role="Clerk", goal="g", backstory="b", tools=tools).kickoff("Go").raw
        """
    )

    report = project.convert("desk:Desk")

    assert report.verdict == "unverified"
    assert [line.partition(", so")[0] for line in report.problems] == [
        "desk.py:25: Pay: No run made this tool"
    ]
    assert project.convert("desk:Desk", answers=["Label: pay"]).verdict == "identical"


@pytest.mark.thorough
def test_an_agent_on_its_own_and_a_direct_call_to_a_model_convert(project):
    project.write(
        desk='''
        from crewai import LLM, Agent
        from crewai.flow.flow import Flow, start
        from crewai.tools import tool
        from pydantic import BaseModel

        class Verdict(BaseModel):
            why: str

        @tool("find")
        def find(order: int) -> str:
            """Look an order up."""
            return "sent"

        class Desk(Flow):
            @start()
            def answer(self):
                facts = Agent(role="Clerk", goal="g", backstory="b", tools=[find], max_iter=2).kickoff("Go")
                judge = Agent(role="Judge", goal="Decide", backstory="b")
                return LLM("gpt-4o").call(judge.kickoff(facts.raw, response_format=Verdict).pydantic.why)
        '''
    )
    report = project.convert("desk:Desk")
    assert (report.verdict, report.problems) == ("identical", [])
    assert {"the iteration limit", "empty answers", "broken structured answers"} < set(report.scenarios)
