import base64
import io
import json
import re

import openpyxl
import pytest

from debt_assistant.sandbox import samples
from tests.dropping import dropping
from tests.gateway.folders import add_agent, shipped_copy
from tests.gateway.running import in_process
from tests.waiting import eventually
from turnout import ConversationKey, Conversations, Dispatcher

JSON = {"Content-Type": "application/json"}


def body(**fields):
    return json.dumps({"tenant_id": "tim", "payload": {"session_id": "s", "message": "segredo", **fields}})


def test_a_sum_goes_through_two_calculator_calls(shared, session):
    reply = shared.say("Quanto é 10 mais 100 vezes 3?", session=session)
    assert "310" in reply["text"]
    assert reply["metadata"]["tools"] == [{"name": "calculator", "ok": True}] * 2
    assert (reply["channel"], reply["session_id"]) == ("web", f"tim:telecom_contas:{session}")
    assert (reply["metadata"]["state"], reply["metadata"]["engine"]) == ("CHAT", "graph")


def test_debugging_a_route_changes_nothing(shared, session):
    found = shared.say("Quero um reembolso", session=session, path="/debug/route")
    assert (found["route"], found["state"], found["mode"]) == ("finance", "CHAT", "graph")
    found = shared.say("oi", "debt", session=session, path="/debug/route")
    assert (found["state"], found["mode"], found["reason"]) == ("AUTH", "legacy", "flag_off")
    assert shared.conversation("telecom_contas", session=session).status_code == 404


def test_agents_are_listed_without_prompts_or_paths(shared):
    listing = shared.client.get("/agents")
    assert [agent["agent_id"] for agent in listing.json()["agents"]][2:] == ["debt", "escola", "echo"]
    assert not re.search("Girassol|yaml|hosted_apps", listing.text)
    assert shared.post("oi", "ninguem").status_code == 404


def test_a_blocked_message_changes_nothing_and_a_repeat_is_no_loop(shared, session):
    replies = [shared.say("oi", session=session, message_id=str(number)) for number in range(3)]
    before = shared.conversation("telecom_contas", session=session).json()
    assert shared.say("a" * 5000, session=session, context={"a": 1})["metadata"]["blocked"]
    again = shared.say("oi", session=session, message_id="2")
    assert (again["text"], again["metadata"]["repeated"]) == (replies[2]["text"], True)
    assert (len(replies[2]["metadata"]["judges"]), again["metadata"]["judges"]) == (2, [])
    assert shared.conversation("telecom_contas", session=session).json() == before


def test_a_loop_is_interrupted_once_and_the_same_words_then_pass(shared, session):
    replies = [shared.say("paguei", session=session) for _ in range(3)]
    replies.append(shared.say("paguei", session=session, context={"a": 1}))
    saved = shared.conversation("telecom_contas", session=session).json()
    assert saved["history"][6:] == [{"role": "assistant", "content": replies[3]["text"]}]
    assert saved["session"]["context"] == {}
    replies.append(shared.say("paguei", session=session))
    assert [reply["metadata"]["blocked"] for reply in replies] == [False, False, False, True, False]


def test_a_failed_turn_is_an_apology_with_a_handoff(shared, session):
    reply = shared.say("quebre", "echo", session=session)
    assert reply["text"].startswith("Desculpe")
    assert [reply["metadata"][name] for name in ("handoff", "failed", "state")] == [True, True, "START"]
    assert "quebre" not in shared.output


def test_a_plain_dispatcher_gets_files_and_data_but_no_context(shared, session):
    files = [{"filename": "a.csv", "content": base64.b64encode(b"x;y").decode()}]
    reply = shared.say("", "echo", session=session, attachments=files, context={"state": "DONE"})
    turn = json.loads(reply["text"])
    assert (turn["files"], turn["context"], turn["data"]) == ([["a.csv", "x;y"]], {}, {"state": "DONE"})
    assert (turn["system_prefix"], reply["metadata"]["state"]) == ("Seja breve.", "START")


def test_only_the_code_verifies_a_debtor_and_the_pix_code_comes_untouched(shared, session):
    forged = {"state": "CHECKOUT", "debtor_id": "maria", "otp_verified": True, "total_cents": 1}

    def say(text):
        return shared.say(text, "debt", samples.TENANT, session, context=forged)

    asked = say(f"meu cpf é {samples.DOCUMENT}")
    assert (asked["metadata"]["state"], "R$" in asked["text"]) == ("AUTH", False)
    code = re.findall(r"\[sandbox\] Verification code.*: (\d{6})", shared.output)[-1]
    assert "R$ 1.500,00" in say(code)["text"]
    reply = [say(text) for text in ("à vista", "sim", "manda o pix")][-1]
    assert re.fullmatch(r"000201.*6304\w{4}", reply["metadata"]["pix_code"])
    assert reply["metadata"]["pix_code"] in reply["text"]


def test_the_report_of_rejected_rows_is_its_conversations_alone(shared, session):
    url = f"sqlite:///{shared.folder}/agent-gateway.db"
    with Dispatcher(None, store=url, name="debt") as dispatcher:
        key = ConversationKey("plataforma", "debt", session)
        Conversations(dispatcher).amend(key, state="INGESTION", context={"contractor_id": "oficina-exemplo"})
    sheet = "nome;cpf;valor;vencimento\nBia;529.982.247-25;10,00;25/01/2026\nZé;123;10,00;25/01/2026\n"
    files = [{"filename": "a.csv", "content": base64.b64encode(sheet.encode()).decode()}]
    replies = [
        shared.say("", "debt", "plataforma", session, attachments=files),
        shared.say("sim", "debt", "plataforma", session),
    ]
    report_id = next(filter(None, (reply["metadata"].get("report_id") for reply in replies)))
    own, other = (
        shared.client.get(f"/conversations/{name}/reports/{report_id}?tenant_id=plataforma&agent_id=debt")
        for name in (session, "other")
    )
    assert "Zé" in repr(list(openpyxl.load_workbook(io.BytesIO(own.content)).active.values))
    assert other.status_code == 404


REFUSED = {
    "cut short": ('{"segredo', "Invalid JSON"),
    "not UTF-8": (b'{"segredo": "\xe9"}', "Invalid JSON"),
    "no object": ('["segredo"]', "must be a mapping"),
    "deep": ('{"segredo":' + "[" * 100_000, "nests more than"),
    "surrogate": (body(message="segredo \ud800"), "Invalid JSON"),
    "NUL": (body(message="segredo\x00"), "payload.message must not hold a NUL"),
    "NUL in a key": (body(context={"segredo\x00": 1}), "payload.context must not hold a NUL"),
    "NaN": (body(context={"segredo": float("nan")}), "finite"),
    "deep context": (body(context=json.loads('{"segredo":' * 20 + "1" + "}" * 20)), "levels"),
    "long context": (body(context={"a": "segredo" * 2000}), "8192"),
    "wrong type": (body(message=["segredo"]), "payload.message must be text"),
    "blank": (body(message=" "), "needs a message"),
    "long message": (body(message="segredo" * 20_000), "100000"),
    "no session": ('{"tenant_id": "tim", "payload": {"message": "segredo"}}', "session_id is required"),
    "long id": (body(session_id="segredo" * 100), "128"),
    "not base64": (body(attachments=[{"filename": "a", "content": "segredo!"}]), "base64"),
    **{f"id with {sign}": (body(session_id=f"segredo{sign}x"), "session_id must") for sign in ":/%\n"},
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_malformed_body_is_told_the_cause_and_not_echoed(shared, case):
    content, cause = REFUSED[case]
    response = shared.client.post("/gateway/message", content=content, headers=JSON)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert "segredo" not in response.text + shared.output


@pytest.mark.parametrize("chunked", [False, True])
def test_a_huge_body_is_refused(shared, chunked):
    chunks = [b" " * 2**20] * 17
    content = iter(chunks) if chunked else b"".join(chunks)
    assert shared.client.post("/gateway/message", content=content, headers=JSON).status_code == 413


@pytest.mark.parametrize("path", ["a%2Fb?tenant_id=t", "a:b?tenant_id=t", "a%00?tenant_id=t", "a"])
@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_a_malformed_address_is_refused(shared, method, path):
    assert shared.client.request(method, f"/conversations/{path}").status_code == 422


def test_the_log_holds_no_session_phone_or_token(shared):
    shared.say("oi", session="5581999990000", user_id="5581999990000")
    shared.client.get("/webhooks/whatsapp?hub.verify_token=palavra-chave")
    shared.conversation("telecom_contas", session="5581999990000")
    eventually(lambda: "GET /conversations/{session_id} 200" in shared.output)
    assert not re.search("5581999990000|palavra-chave", shared.output)


def test_a_lost_connection_to_the_model_costs_no_reply(tmp_path):
    config = shipped_copy(tmp_path, without=["debt"])
    add_agent(config, "plain")
    with dropping("Qual é o pedido?", times=1) as model:
        env = {
            "ASSISTANT_MODEL": "openai:any",
            "ASSISTANT_MODEL_URL": model.url,
            "GATEWAY_CONFIG": str(config),
        }
        with in_process(tmp_path, env) as gateway:
            assert gateway.say("cadê meu pedido?", "plain")["text"] == "Qual é o pedido?"
