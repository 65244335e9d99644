import pytest

from agent_gateway.agent import Message, Setup
from agent_gateway.settings import Settings
from agent_gateway.template.agent import build
from turnout import ConversationKey
from turnout.testing import ScriptedModel

KEY = ConversationKey("tim", "shop", "s-1")


def settings(model=None, **more):
    served = {"assistant_model": "openai:test", "assistant_model_url": model.url} if model else {}
    return Settings(**served, **more)


def say(agent, text, key=KEY, review=lambda outcome: outcome, **fields):
    return agent.send(Message(key, text, **fields), review)


def results(outcome):
    return [tool["result"] for tool in outcome.telemetry["tools"]]


@pytest.fixture
def make(tmp_path):
    """Builds agents on one store. With a `script`, `agent.model` is the server that plays it."""
    closing = []

    def make(script=None, prefix="Você é a Lia.", tools=None, store=None, checkpointer=None, **more):
        model = ScriptedModel(script).start() if script else None
        store = store or f"sqlite:///{tmp_path}/store.db"
        agent = build(
            Setup("shop", prefix, tools, {}, store, checkpointer, (), settings(model, **more), None)
        )
        agent.model = model
        closing.extend([agent.close, *([model.stop] if model else [])])
        return agent

    yield make
    for close in closing:
        close()
