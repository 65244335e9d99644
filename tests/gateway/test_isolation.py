"""Two agents that differ, on one real server, with the same session id."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from tests.gateway.folders import ECHO, FINDS_TESTS, add_agent, shipped_copy
from tests.gateway.running import in_process
from tests.store.support import dump
from tests.waiting import eventually
from turnout.checkpoints import open_checkpointer
from turnout.testing import ScriptedModel

CPF = "529.982.247-25"


def store(server):
    return f"sqlite:///{server.folder}/agent-gateway.db"


def said(server, agent, tenant, session):
    history = server.conversation(agent, tenant, session).json()["history"]
    return [entry["content"] for entry in history if entry["role"] == "user"]


def checkpoints(server, key):
    with open_checkpointer(store(server)) as saver:
        return [repr(saved.checkpoint) for saved in saver.list({"configurable": {"thread_id": key}})]


def test_memory_is_separate_by_tenant_and_by_agent(shared, session):
    pairs = [("telecom_contas", "tim"), ("retail_orders", "tim"), ("retail_orders", "loja")]
    for agent, tenant in pairs:
        shared.say(f"{agent} de {tenant}", agent, tenant, session)
    assert [said(shared, *pair, session) for pair in pairs] == [[f"{a} de {t}"] for a, t in pairs]
    shared.say("Onde está o pedido PED-000123?", "retail_orders", "loja", session)
    assert "PED-000123" in shared.say("E a entrega?", "retail_orders", "loja", session)["text"]
    assert "PED-000123" not in shared.say("E a entrega?", "telecom_contas", "tim", session)["text"]


def test_checkpoints_are_separate_and_so_is_erasing(shared, session):
    tim = shared.say("abacaxi", "telecom_contas", "tim", session, user_id="u")["session_id"]
    loja = shared.say("banana", "retail_orders", "loja", session)["session_id"]
    (first,), (second,) = checkpoints(shared, tim), checkpoints(shared, loja)
    assert [re.findall("abacaxi|banana", saved)[0] for saved in (first, second)] == ["abacaxi", "banana"]
    assert shared.conversation("telecom_contas", "tim", session, "DELETE").status_code == 200
    assert (checkpoints(shared, tim), checkpoints(shared, loja)) == ([], [second])
    assert tim not in dump(store(shared))
    assert loja in dump(store(shared))


def test_telemetry_names_each_agent_apart(shared, session):
    def turns():
        lines = re.findall(
            r'turnout_turns_total\{dispatcher="(\w+)".*\} (\S+)', shared.client.get("/metrics").text
        )
        return [sum(float(n) for name, n in lines if name == agent) for agent in ("escola", "retail_orders")]

    before = turns()
    for agent, tenant in [("escola", "a"), ("escola", "b"), ("retail_orders", "a")]:
        tags = shared.say("oi", agent, tenant, session)["metadata"]
        assert (tags["tenant_id"], tags["agent_id"]) == (tenant, agent)
        assert tags["conversation_key"] == f"{tenant}:{agent}:{session}"
    assert turns() == [before[0] + 2, before[1] + 1]


def test_an_agent_of_yaml_alone_has_its_own_prompt(shared, session):
    school, shop = (
        shared.say("Quem é você?", agent, session=session) for agent in ("escola", "retail_orders")
    )
    assert ("Girassol" in school["text"], "loja" in school["text"]) == (True, False)
    assert ("Girassol" in shop["text"], "loja" in shop["text"]) == (False, True)
    assert school["metadata"]["prompt"] == {"id": "escola_prompt", "version": "2"}


def test_an_agent_of_yaml_alone_has_its_own_guardrails(shared, session):
    school, shop = (shared.say(f"cpf {CPF}", agent, session=session) for agent in ("escola", "retail_orders"))
    assert school["metadata"]["guardrails"] == [{"code": "VLOOP", "stage": "input", "triggered": False}]
    assert {"code": "MSK", "stage": "input", "triggered": True} in shop["metadata"]["guardrails"]
    assert said(shared, "escola", "tim", session) == [f"cpf {CPF}"]
    assert said(shared, "retail_orders", "tim", session) == ["cpf [cpf]"]


def test_judges_are_each_agents_own(shared, session):
    def judges(agent):
        scores = shared.say("Quanto é 2 mais 2?", agent, session=session)["metadata"]["judges"]
        return [(score["name"], score["threshold"]) for score in scores]

    assert judges("escola") == [("groundedness", 0.25)]
    assert judges("retail_orders") == [("response_quality", 0.6), ("groundedness", 0.7)]


def test_a_sessions_context_is_saved_before_another_worker_can_begin_the_next_turn(serve, tmp_path):
    config = shipped_copy(tmp_path, without=["debt", "retail_orders"])
    add_agent(config, "echo", **ECHO)
    server = serve(FINDS_TESTS, config)
    server.say("oi", "echo", user_id="ana", context={"order_id": "old"})
    with ThreadPoolExecutor() as pool:
        pool.submit(server.say, "espere", "echo", context={"order_id": "new"})
        eventually(lambda: list(tmp_path.glob("began-*")))
        during = server.conversation("echo").json()["session"]
        (tmp_path / "go").touch()
    assert during == {"channel": "web", "user_id": "ana", "context": {"order_id": "new"}}


def test_the_newest_context_outlasts_its_failed_turn_and_an_older_messages_redelivery(shared, session):
    for text, order in (("oi", "old"), ("quebre", "new"), ("oi", "old")):
        shared.say(text, "echo", session=session, message_id=order, context={"order_id": order})
    assert json.loads(shared.say("e aí", "echo", session=session)["text"])["data"] == {"order_id": "new"}


def test_session_metadata_is_kept_per_conversation(shared, session):
    shared.say("oi", "echo", "tim", session, channel="app", user_id="ana", context={"invoice_id": "FAT-1"})
    shared.say("oi", "retail_orders", "tim", session, user_id="bia", context={"order_id": "PED-000123"})
    kept = [
        shared.conversation(agent, "tim", session).json()["session"] for agent in ("echo", "retail_orders")
    ]
    assert kept == [
        {"channel": "app", "user_id": "ana", "context": {"invoice_id": "FAT-1"}},
        {"channel": "web", "user_id": "bia", "context": {"order_id": "PED-000123"}},
    ]
    later = [json.loads(shared.say("e aí", "echo", tenant, session)["text"]) for tenant in ("tim", "loja")]
    assert [turn["data"] for turn in later] == [{"invoice_id": "FAT-1"}, {}]


def test_personal_data_reaches_neither_the_store_nor_a_model(tmp_path):
    with (
        ScriptedModel(lambda request: "general") as model,
        in_process(tmp_path, {"ASSISTANT_MODEL": "openai:test", "ASSISTANT_MODEL_URL": model.url}) as server,
    ):
        key = server.say(f"meu cpf é {CPF}", context={"note": CPF, "email": "bia@example.com"})["session_id"]
        seen = [repr(model.requests), dump(store(server)), repr(checkpoints(server, key))]
    assert [("[cpf]" in text, CPF in text or "bia@" in text) for text in seen] == [(True, False)] * 3


def test_the_example_requests_find_their_samples_and_no_other_tenant_does(shared, session):
    for agent, owner, other, text, context, found in [
        ("telecom_contas", "tim", "loja", "Explique a minha fatura", {"invoice_id": "FAT-001"}, "R$ 149,90"),
        ("retail_orders", "loja", "tim", "Cadê o meu pedido?", {"order_id": "PED-001"}, "saiu para entrega"),
    ]:
        assert found in shared.say(text, agent, owner, session, context=context)["text"]
        assert "não encontrad" in shared.say(text, agent, other, session, context=context)["text"]
