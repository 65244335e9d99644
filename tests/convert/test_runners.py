"""Functions and methods that run their crew, and do not return it."""

import pytest

from turnout import ConversationKey, Turn
from turnout._convert.verification import Verifier

pytestmark = [pytest.mark.extras, pytest.mark.crewai_versions]

DESK = """
    from crewai import Agent, Crew, Task


    class Desk:
        def __init__(self, shop: str = "Tea") -> None:
            self.clerk = Agent(role=f"Clerk of {shop}", goal="Help", backstory="Kind.")

        def crew(self, text: str) -> Crew:
            task = Task(description=text, expected_output="A reply.", agent=self.clerk)
            return Crew(agents=[self.clerk], tasks=[task])

        async def reply(self, message: str = "Hello") -> object:
            kind = await self.crew(f"Sort: {message}").kickoff_async()
            if kind.raw == "REFUND":
                return {"message": "It is on its way.", "next_state": "DONE"}
            return kind


    def quiet() -> str:
        try:
            return Desk("{shop}").crew("a").kickoff({"other": 1}).raw
        except Exception:
            return "Sorry."
"""


@pytest.fixture(autouse=True)
def desk(project, mocker, monkeypatch):
    monkeypatch.setenv("OPENAI_ORGANIZATION", "read by LangChain alone")
    mocker.patch.object(Verifier, "_harder", return_value=())
    project.write(desk=DESK)


def test_a_method_that_runs_a_crew_is_verified_on_each_way_that_the_answer_leads(project):
    report = project.convert("desk:Desk.reply")

    assert report.verdict == "identical", report.problems
    assert not [note for note in report.notes if "Not verified" in note]
    names = {}
    exec(report.route, names)
    turn = Turn(ConversationKey("t", "a", "s"), "OUT", "Hi", {"shop": "Acme"})
    assert names["route"].to_input(turn) == {"inputs": {"shop": "Acme", "message": "Hi"}}
    moved = project.out / "desk.py"
    moved.write_text(moved.read_text().replace("DONE", "OPEN"))
    assert project.check().problems[0].startswith('With the answer "REFUND"')


def test_the_listing_offers_the_methods(project):
    found = [(each.spec, each.verdict) for each in project.survey()]

    assert found == [("desk:Desk.crew", "ready"), ("desk:Desk.reply", "ready")]


def test_a_function_that_hides_its_crews_failure_is_not_called_identical(project):
    report = project.convert("desk:quiet")

    assert report.verdict == "unverified"
    assert "returns without asking a model" in report.problems[0]
