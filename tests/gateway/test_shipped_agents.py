"""What the gateway promises of any agent, held against the template agent and the debt assistant."""

import re

import pytest

from agent_gateway.template import graph
from debt_assistant.conversation.replies import APOLOGY
from debt_assistant.sandbox import samples
from tests.gateway.folders import shipped_copy
from tests.gateway.running import in_process
from turnout import Conversations
from turnout.testing import ScriptedModel


def crash(*_, **__):
    raise RuntimeError


@pytest.mark.parametrize(
    ("agent", "text", "broken", "may_have_refunded"),
    [
        ("retail_orders", "cadê meu pedido?", (graph, "tool_results"), False),
        ("retail_orders", "reembolso do PED-000123", (graph, "tool_results"), True),
        ("debt", "oi", (Conversations, "send"), False),
    ],
)
def test_a_failed_turn_hands_off(tmp_path, monkeypatch, agent, text, broken, may_have_refunded):
    with in_process(tmp_path) as server:
        monkeypatch.setattr(*broken, crash)
        reply = server.say(text, agent, samples.TENANT)
    assert reply["text"].startswith(APOLOGY)
    assert ("Não sei se a solicitação de reembolso foi registrada" in reply["text"]) == may_have_refunded
    assert [reply["metadata"][name] for name in ("handoff", "failed", "judges")] == [True, True, []]


def test_the_debt_agents_prefix_reaches_its_model_on_both_engines(tmp_path, monkeypatch, capsys):
    config = shipped_copy(tmp_path)
    (config.parent / "agents/debt/prompt_policy.yaml").write_text("system_prefix: Seja a Lia {goal}.")
    with ScriptedModel(lambda _: "complaint") as model:
        env = {"GATEWAY_CONFIG": str(config), "ASSISTANT_MODEL": "openai:a", "ASSISTANT_MODEL_URL": model.url}
        with in_process(tmp_path, env) as server:
            server.say(samples.DOCUMENT, "debt", samples.TENANT)
            [code] = re.findall(r"Verification code.*: (\d{6})", capsys.readouterr().out)
            server.say(code, "debt", samples.TENANT)
            for engine in ("legacy", "graph"):
                monkeypatch.setenv("MIGRATE_NEGOTIATION_TO_LANGGRAPH", str(engine == "graph"))
                reply = server.say("me explica", "debt", samples.TENANT)
                assert (reply["metadata"]["engine"], reply["text"][:11]) == (engine, "Sinto muito")
    crew, chain = (request.messages[0]["content"] for request in model.requests)
    assert chain.startswith("Seja a Lia (goal).\nVocê lê")
    assert chain in crew
