"""Real CrewAI as legacy and real LangChain clients in the graph, on scripted servers."""

import asyncio
import json
from contextlib import nullcontext
from functools import partial

import crewai
import httpx
import pytest
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from langchain_core.messages import ToolMessage

from tests.intercept import model_clients as clients
from tests.intercept.model_server import Models
from tests.intercept.support import falling_back, intercepting, shadowed
from tests.library.support import turn
from turnout import TurnFailed, effect
from turnout.testing import ScriptedModel, ToolCall

pytestmark = pytest.mark.crewai_versions

THROUGH_LITELLM = crewai.__version__.startswith("0.")
DROPS_THE_TURN = tuple(map(int, crewai.__version__.split(".")[:2])) < (1, 11)


@pytest.fixture(autouse=True)
def own_storage(monkeypatch, tmp_path):
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))


@pytest.fixture(scope="module")
def models():
    with Models() as running:
        yield running


def crew_of(llm, tools=(), task=None, **agent):
    clerk = Agent(role="Clerk", goal="Help", backstory="You are kind.", llm=llm, tools=list(tools), **agent)
    job = Task(description="Answer: oi", expected_output="A reply.", agent=clerk, **(task or {}))
    return Crew(agents=[clerk], tasks=[job])


def openai_llm(url, **options):
    return LLM("openai/gpt-4o", base_url=f"{url}/v1", api_key=clients.KEY, **options)


def anthropic_llm(url, **options):
    return LLM("anthropic/claude-sonnet-4-5", base_url=url, api_key=clients.KEY, max_tokens=99, **options)


def gemini_llm(url, **options):
    settings = {"http_options": {"base_url": url}}
    return LLM("gemini/gemini-2.5-flash", api_key=clients.KEY, client_params=settings, **options)


def bedrock_llm(url, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", url)
        return LLM(f"bedrock/{clients.CLAUDE_AT_BEDROCK}", **clients.AWS, **options)


def texts_in(value):
    """The prompts of a request in any protocol, which are its only texts with spaces."""
    if isinstance(value, str):
        return [value] if " " in value else []
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for item in items for text in texts_in(item)]


def prompts_and_stop(body):
    """What a person who ports the crew would copy from its request."""
    texts = texts_in(body)
    system, user = (next(text for text in texts if part in text) for part in ("You are kind", "Answer: oi"))
    opening = [("user", ".")] if '"text": "."' in json.dumps(body) else []  # through litellm, for Claude
    return [("system", system), *opening, ("user", user)], ["\nObservation:"] if "Observation:" in json.dumps(
        body
    ) else None


PROVIDERS = {
    "openai_chat": (openai_llm, {}),
    "anthropic": (anthropic_llm, {"max_tokens": 99}),
    "gemini": (partial(gemini_llm, temperature=0), {"temperature": 0, "include_thoughts": True}),
    "bedrock_converse": (bedrock_llm, {}),
}


def kickoff_async(llm):
    """`akickoff` awaits the client. Old versions lack it, and at Bedrock it needs another package."""
    crew = crew_of(llm)
    on_a_thread = THROUGH_LITELLM or llm.provider == "bedrock"
    return asyncio.run(crew.kickoff_async() if on_a_thread else crew.akickoff())


KICKOFFS = {
    "kickoff": lambda llm: crew_of(llm()).kickoff(),
    "async": lambda llm: kickoff_async(llm()),
    "streamed": lambda llm: crew_of(llm(stream=True)).kickoff(),
}


@pytest.mark.parametrize("name", [name for name in PROVIDERS if name in clients.CHATS])
@pytest.mark.parametrize(
    ("kickoff", "way"), [("kickoff", "astream"), ("async", "stream"), ("streamed", "ainvoke")]
)
def test_a_graph_that_asks_what_the_crew_asked_costs_nothing_in_shadow(in_shadow, models, name, kickoff, way):
    llm, options = PROVIDERS[name]
    chat = clients.CHATS[name](models.url, **options)
    models.requests.clear()

    def graph():
        prompts, stop = prompts_and_stop(models.requests[-1][1])
        return clients.text_of(clients.WAYS[way](chat.bind(stop=stop), prompts))

    event = shadowed(intercepting(graph, lambda: KICKOFFS[kickoff](partial(llm, models.url)).raw))
    assert event.request_difference is None
    assert (event.differences, event.model_calls, event.model_calls_replayed) == ((), 1, 1)


def charging_model():
    def script(request):
        if "receipt" in json.dumps(request.messages):
            return "Final Answer: Paid." if THROUGH_LITELLM else "Paid."
        arguments = {"order_id": "A-1"}
        written = f"Thought: I charge.\nAction: charge\nAction Input: {json.dumps(arguments)}"
        return written if THROUGH_LITELLM else ToolCall("charge", arguments)

    return ScriptedModel(script)


def crew_that_charges(model, charge, **options):
    @tool("charge")
    def charge_tool(order_id: str) -> str:
        """Charge an order."""
        return f"receipt {charge(order_id)}"

    return lambda: crew_of(openai_llm(model.url.removesuffix("/v1")), [charge_tool], **options).kickoff().raw


def test_a_tool_loop_is_replayed_whole_and_its_unmarked_write_is_sent_once(in_shadow, provider):
    def charge(order_id):
        return httpx.post(f"{provider.url}/charges", json={"order": order_id}).text

    def graph():
        first, second = model.requests
        chat = clients.openai_chat(model.url.removesuffix("/v1"))
        chat = chat.bind(**{name: first.body[name] for name in ("tools", "stop") if first.body.get(name)})
        prompts = [(each["role"], each["content"]) for each in first.messages]
        answer = chat.invoke(prompts)
        if THROUGH_LITELLM:
            said = [("assistant", f"{answer.content}\nObservation: receipt {charge('A-1')}")]
        else:
            (call,) = answer.tool_calls
            said = [answer, ToolMessage(f"receipt {charge(**call['args'])}", tool_call_id=call["id"])]
        reminders = second.messages[len(prompts) + len(said) :]
        return chat.invoke([*prompts, *said, *reminders]).content.removeprefix("Final Answer: ")

    with charging_model() as model:
        event = shadowed(intercepting(graph, crew_that_charges(model, charge)))
    assert (event.differences, event.request_difference, event.model_calls_replayed) == ((), None, 2)
    assert (len(model.requests), provider.requests) == (2, ["POST /charges"])


@pytest.mark.parametrize(
    "on_a_thread",
    [{"max_execution_time": 60}, {"task": {"async_execution": True}}],
    ids=["timed", "async task"],
)
@pytest.mark.parametrize("how", ["marked", "unmarked", "marked, not intercepted"])
def test_a_crew_that_follows_a_failed_graph_charges_once(flag_on, provider, caplog, on_a_thread, how):
    def charge(order_id):
        return httpx.post(f"{provider.url}/charges", json={"order": order_id}).text

    charge = charge if how == "unmarked" else effect(name="charge")(charge)
    intercept = "not intercepted" not in how
    at_risk = DROPS_THE_TURN and not intercept
    with charging_model() as model:
        app = falling_back(lambda: charge("A-1"), crew_that_charges(model, charge, **on_a_thread), intercept)
        with pytest.raises(TurnFailed, match="would hide") if at_risk else nullcontext():
            assert app.dispatch(turn()).message == "Paid."
    assert (len(provider.requests), "crewai.drops_turn" in caplog.text) == (2 if at_risk else 1, at_risk)
