"""The services' OpenAI client against LangChain's own, on a scripted model."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from debt_assistant.model import Model
from debt_assistant.settings import Settings
from turnout.testing import ScriptedModel

CONVERSATION = [
    SystemMessage("Seja breve."),
    HumanMessage("cadê o pedido {1}? 📦"),
    AIMessage("", tool_calls=[{"name": "Order", "args": {"number": 1}, "id": "c1"}]),
    ToolMessage("a caminho", tool_call_id="c1"),
]


class Order(BaseModel):
    """Look an order up."""

    number: int


@pytest.mark.parametrize(
    "ask",
    [
        lambda client: client.invoke(CONVERSATION).text,
        lambda client: client.bind_tools([Order]).invoke(CONVERSATION).text,
        lambda client: client.invoke(CONVERSATION, extra_body={"top_k": 3}).text,
        lambda client: client.invoke(CONVERSATION, extra_body=None).text,
        lambda client: "".join(chunk.text for chunk in client.stream(CONVERSATION)),
        lambda client: client.with_structured_output(Order).invoke(CONVERSATION),
    ],
    ids=["plain", "tools", "extra body", "no extra body", "streamed", "structured"],
)
def test_it_sends_and_gets_what_langchain_s_own_client_does(ask):
    with ScriptedModel(lambda _: '{"number": 1}') as server:
        settings = Settings(assistant_model="openai:any", assistant_model_url=server.url)
        stock = ChatOpenAI(model="any", base_url=server.url, api_key="unused", timeout=20)
        assert ask(Model(settings).client) == ask(stock)
    ours, theirs = server.requests
    assert ours.body == theirs.body
    assert len(ours.messages) == len(CONVERSATION)
