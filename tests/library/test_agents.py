"""Prebuilt agents behind the dispatcher, on a scripted model."""

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException, tool
from langchain_openai import ChatOpenAI
from langgraph.graph import MessagesState
from langgraph.prebuilt import create_react_agent
from pydantic import BaseModel

from tests.library.support import chain, turn
from tests.library.test_graph_output import play
from turnout.testing import ModelError, ScriptedModel, ToolCall

pytestmark = [pytest.mark.usefixtures("flag_on"), pytest.mark.filterwarnings("ignore:create_react_agent")]

LOOK_UP = ToolCall("look_up", {"term": "tea"})


def look_up(term: str) -> str:
    """Search the catalogue."""
    return f"We have {term}."


def one_call(request):
    return "Yes." if request.messages[-1]["role"] == "tool" else LOOK_UP


@pytest.fixture(scope="module")
def served():
    scripts = []
    with ScriptedModel(lambda request: scripts[-1](request)) as model:
        yield scripts, ChatOpenAI(model="scripted", base_url=model.url, api_key="none", max_retries=0)


@pytest.fixture
def scripted(served):
    scripts, client = served
    return lambda script: scripts.append(script) or client


def saying(message):
    return chain(lambda state: {"messages": [message]}, schema=MessagesState)


def text(words, **more):
    return {"type": "text", "text": words, **more}


@pytest.mark.parametrize(
    "message",
    [
        AIMessage(
            "Charging now.", invalid_tool_calls=[{"name": "pay", "args": "{", "id": "1", "error": None}]
        ),
        AIMessage("Charging now.", response_metadata={"finish_reason": "MALFORMED_FUNCTION_CALL"}),
        AIMessage('Charging now. <tool_call>{"name": "pay"}</tool_call>'),
        AIMessage('{"name": "pay", "arguments": {"cents": 100}}'),
        AIMessage('```json\n[{"name": "pay", "parameters": {}}]\n```'),
        AIMessage("<|channel|>analysis<|message|>They want to pay."),
        AIMessage("<think>They want to pay, so"),
        AIMessage([text("Let me check.", phase="commentary")]),
        AIMessage('{"score": 3}', additional_kwargs={"parsed": {"score": 3}}),
    ],
)
def test_text_that_is_no_answer_falls_back(message):
    assert play(saying(message))[0].reason == "fallback"


def test_reasoning_that_arrives_as_text_is_left_out():
    assert play(saying(AIMessage("<think>They sound\nrude.</think>\n\nHello.")))[0].message == "Hello."


@pytest.mark.parametrize("mark", [{"phase": "commentary"}, {"extras": {"phase": "commentary"}}])
def test_commentary_and_reasoning_are_left_out(mark):
    blocks = [{"type": "reasoning", "text": "Hm."}, text("Let me check.", **mark), text("All "), "paid."]
    assert play(saying(AIMessage(blocks)))[0].message == "All paid."


@pytest.mark.parametrize("adapter", [None, lambda final, turn: final["messages"][-1].content])
def test_an_agent_that_needs_more_steps_falls_back(scripted, adapter):
    agent = create_react_agent(scripted(lambda request: LOOK_UP), [look_up])
    assert "notice" in play(agent, step_limit=3, to_outcome=adapter)[1]


class TestReturnDirect:
    def test_results_are_the_reply(self, scripted):
        model = scripted(lambda request: [LOOK_UP, ToolCall("look_up", {"term": "milk"})])
        outcome, _ = play(create_react_agent(model, [tool(return_direct=True)(look_up)]))
        assert outcome.message == "We have tea.\n\nWe have milk."

    @pytest.mark.parametrize("result", [{"stock": 3}, None, ToolException("The catalogue is down.")])
    def test_data_and_errors_are_not(self, scripted, result):
        @tool("look_up", return_direct=True)
        def search(term: str):
            """Search the catalogue."""
            if isinstance(result, Exception):
                raise result
            return result

        search.handle_tool_error = True
        assert play(create_react_agent(scripted(one_call), [search]))[0].reason == "fallback"


@pytest.mark.extras
class TestCreateAgent:
    @pytest.fixture
    def middleware(self):
        from langchain.agents import middleware

        return middleware

    @pytest.fixture
    def agent(self, scripted):
        from langchain.agents import create_agent

        return lambda script, *middleware, **more: create_agent(
            scripted(script), [look_up], middleware=middleware, **more
        )

    def test_notices_of_its_middleware_fall_back(self, agent, middleware):
        for script, each in [
            (lambda request: ModelError(500), middleware.ModelRetryMiddleware(max_retries=0)),
            (one_call, middleware.ModelCallLimitMiddleware(run_limit=1)),
            (lambda request: LOOK_UP, middleware.ToolCallLimitMiddleware(run_limit=1, exit_behavior="end")),
            (
                lambda request: LOOK_UP,
                middleware.ToolCallLimitMiddleware(tool_name="look_up", run_limit=1, exit_behavior="end"),
            ),
        ]:
            assert "notice" in play(agent(script, each))[1]

    @pytest.mark.parametrize("strategy", ["ProviderStrategy", "ToolStrategy"])
    def test_a_structured_response_gives_its_message(self, agent, strategy):
        from langchain.agents import structured_output

        class Reply(BaseModel):
            message: str
            note: str

        reply = Reply(message="Hello.", note="suspect")
        said = (
            ToolCall("Reply", reply.model_dump()) if strategy == "ToolStrategy" else reply.model_dump_json()
        )
        graph = agent(lambda request: said, response_format=getattr(structured_output, strategy)(Reply))
        outcome, _ = play(graph)
        assert (outcome.message, outcome.data) == ("Hello.", {"note": "suspect"})

    @pytest.mark.parametrize("hook", ["wrap_model_call", "wrap_tool_call"])
    @pytest.mark.parametrize("style", ["sync", "async"])
    @pytest.mark.parametrize("nested", [False, True])
    def test_middleware_of_either_style_serves_either_host(
        self, send, agent, middleware, hook, style, nested
    ):
        def passes(request, handler):
            return handler(request)

        async def awaits(request, handler):
            return await handler(request)

        wrapper = getattr(middleware, hook)(passes if style == "sync" else awaits)
        both_styles = [middleware.ModelRetryMiddleware(), middleware.ToolRetryMiddleware()]
        graph = agent(one_call, *both_styles, wrapper)
        outcome, error = play(chain(graph, schema=MessagesState) if nested else graph, turn(), send)
        assert (error, outcome.message) == (None, "Yes.")

    def test_hooks_do_not_use_up_its_steps_and_a_loop_still_ends(self, agent, middleware):
        hooks = [middleware.PIIMiddleware(f"kind{at}", detector=f"pattern{at}") for at in range(6)]
        assert play(agent(one_call, *hooks))[0].engine == "graph"
        calls = []
        assert "GraphRecursionError" in play(agent(lambda request: calls.append(1) or LOOK_UP))[1]
        assert len(calls) == 13
