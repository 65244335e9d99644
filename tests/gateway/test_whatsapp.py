# ruff: noqa: F401, F811 - imported fixtures
import shutil
from pathlib import Path

import pytest

from agent_gateway.channels import mailbox
from agent_gateway.channels.settings import SANDBOX_ACCESS_TOKEN, WhatsAppSettings
from agent_gateway.channels.whatsapp import client
from agent_gateway.channels.whatsapp.numbers import PLATFORM_NUMBER, SAMPLE_NUMBER
from agent_gateway.channels.whatsapp.sandbox import WhatsAppSandbox, event
from debt_assistant.delivery import CodeRefused
from debt_assistant.sandbox.server import Fault, Response, SandboxServer
from tests.databases import free_port
from tests.gateway.whatsapp_rig import KEY, WA_ID, message, rig, rigs
from turnout import ConfigError, Outcome
from turnout.database import migrate, open_database

LIVE = {
    "access_token": SANDBOX_ACCESS_TOKEN,
    "app_secret": "a",
    "verify_token": "v",
    "numbers": "7=acme:debt",
}


def document(rig, content=b"Nome;CPF\n", name="titulos.csv"):
    return message(type="document", document=rig.sandbox.upload(content, name))


def test_both_forms_of_a_number_share_a_conversation_and_replies_go_to_the_one_received(rig):
    rig.deliver(message(sender=WA_ID), message(sender="5581987650001"))
    rig.replies()
    assert [(heard.key, heard.user_id) for heard in rig.heard] == [(KEY, "5581987650001")] * 2
    assert [sent["to"] for sent in rig.sandbox.sent] == [f"+{WA_ID}", "+5581987650001"]


def test_a_foreign_number_is_not_taken_for_a_brazilian_one(rig):
    rig.deliver(message(sender="81987650001"))
    rig.replies()
    assert (rig.heard[0].key.session_id, rig.heard[0].user_id) == ("81987650001", "+81987650001")


def test_a_sender_without_a_number_is_answered_as_recipient(rig):
    rig.deliver(message(sender=None, from_user_id="BR.1000000000000001"))
    assert rig.replies() == ["eco: oi"]
    sent = rig.sandbox.requests[-1].json()
    assert (sent["recipient"], "to" in sent) == ("BR.1000000000000001", False)


@pytest.mark.parametrize("phones", [(None, WA_ID, None), (WA_ID, None, WA_ID)])
def test_a_user_id_keeps_one_conversation_as_the_phone_comes_and_goes(rig, phones):
    for phone in phones:
        rig.deliver(message(sender=phone, from_user_id="BR.1"))
    rig.deliver(message("outra", sender=None, from_user_id="BR.2"))
    rig.replies()
    sessions = [heard.key.session_id for heard in rig.heard if heard.text == "oi"]
    assert sessions == [KEY.session_id if phones[0] else "BR.1"] * 3
    assert [heard.key.session_id for heard in rig.heard if heard.text == "outra"] == ["BR.2"]


def test_senders_stored_at_the_released_revision_keep_their_conversations(rigs, store_url, tmp_path):
    (revisions := tmp_path / "revisions").mkdir()
    shutil.copy(Path(mailbox.__file__).parent / "revisions" / "0001_mail.py", revisions)
    engine = open_database(store_url)
    migrate(engine, revisions, "gateway_version")
    with engine.begin() as db:
        for session in "BR.1", "BR.2", "5511987650002":
            db.exec_driver_sql(
                f"INSERT INTO gateway_addresses VALUES ('loja-exemplo:debt:{session}', '{{}}')"
            )
    engine.dispose()
    rig = rigs(store_url).start()
    rig.deliver(message(from_user_id="BR.1"))
    rig.deliver(message(sender="5511987650002", from_user_id="BR.2"))
    assert rig.replies() == ["eco: oi"] * 2
    assert {heard.key.session_id for heard in rig.heard} == {"BR.1", "5511987650002"}


def test_a_fault_of_the_account_is_logged_and_costs_no_message(rig, caplog):
    rig.deliver(message(), errors=[{"code": 130429, "title": "Rate limit hit"}, "odd"])
    assert rig.replies() == ["eco: oi"]
    assert "error 130429, 'Rate limit hit'" in caplog.text


def test_the_number_written_to_picks_the_tenant_and_sends_the_reply(rigs):
    rig = rigs(numbers="7 = acme:debt,").start()
    owners = {PLATFORM_NUMBER: "plataforma", "7": "acme", "sandbox-c 1/é": "c 1/é"}
    for number in [*owners, "8"]:
        rig.deliver(message(number), number=number)
    rig.replies()
    assert {heard.text: heard.key.tenant_id for heard in rig.heard} == owners
    assert {sent["number"]: sent["text"] for sent in rig.sandbox.sent} == {n: f"eco: {n}" for n in owners}


def test_live_mode_has_only_the_listed_numbers(rigs):
    rig = rigs(**LIVE).start()
    for number in ("7", SAMPLE_NUMBER, "sandbox-acme"):
        assert rig.post(event(number, messages=[message(number)]), "a").status_code == 200
    assert rig.replies() == ["eco: 7"]
    assert "PIX codes cannot be paid" in rig.channels.describe()[-1]
    with pytest.raises(CodeRefused, match="has no number"):
        rig.channels.send_code("loja-exemplo", "5581987650001", "481516")


def test_a_number_for_an_unknown_agent_stops_the_start(rigs):
    with pytest.raises(ConfigError, match='gives 7 to "dept"'):
        rigs(numbers="7=acme:dept").start()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"app_secret": ""}, "your own WHATSAPP_APP_SECRET"),
        ({"verify_token": "sandbox-verify-token"}, "your own WHATSAPP_APP_SECRET"),
        ({"numbers": ""}, "also set WHATSAPP_NUMBERS"),
        ({"numbers": "7=acme"}, "WHATSAPP_NUMBERS: .*tenant:agent"),
        ({"numbers": "7=a:debt,7=b:debt"}, "listed twice"),
        ({"sandbox_url": "http://127.0.0.1:1"}, "Choose live or the sandbox"),
        ({"api_url": "http://graph.example"}, "WHATSAPP_API_URL"),
    ],
)
def test_unsafe_settings_stop_the_start(monkeypatch, changes, cause):
    for name, value in (LIVE | changes).items():
        monkeypatch.setenv(f"WHATSAPP_{name.upper()}", value)
    with pytest.raises(ConfigError, match=cause):
        WhatsAppSettings.from_environment()


def test_other_types_get_a_polite_reply_and_reactions_none(rig):
    rig.deliver(message(type="audio"), message(type="reaction"), message(type="system"))
    [reply] = rig.replies()
    assert ("texto e documentos" in reply, rig.heard) == (True, [])


def test_text_that_no_database_stores_is_still_answered(rig):
    rig.deliver(message("a\0b \ud83d"))
    assert rig.replies() == ["eco: ab ?"]


def test_a_document_reaches_the_agent_even_if_its_first_address_fails(rig):
    rig.sandbox.inject(Fault("500", path="/files/"))
    rig.deliver(document(rig, b"\xff\x00;1", "../março.csv"))
    rig.replies()
    assert [heard.attachments for heard in rig.heard] == [
        [{"filename": "março.csv", "content": b"\xff\x00;1"}]
    ]


@pytest.mark.parametrize("fault", ["host", "redirect", "hash", "size", "understated size"])
def test_a_document_that_cannot_be_trusted_is_refused(rig, monkeypatch, fault):
    elsewhere, sent = WhatsAppSandbox(), document(rig)
    media, handle = rig.sandbox.media[sent["document"]["id"]], rig.sandbox.handle
    with SandboxServer({"other": elsewhere}):
        if fault == "host":
            media["url"] = f"{elsewhere.url}/files/1"
        elif fault == "redirect":
            moved = Response(302, headers={"Location": f"{elsewhere.url}/files/1"})
            rig.sandbox.handle = lambda request: moved if "/files/" in request.path else handle(request)
        elif fault == "hash":
            sent["document"]["sha256"] = rig.sandbox.upload(b"outro", "x")["sha256"]
        else:
            monkeypatch.setattr(client, "MAX_BYTES", 4)
            media["file_size"] = 9 if fault == "size" else 1
        rig.deliver(sent)
        [reply] = rig.replies()
    assert ("passa de 32 MB" if "size" in fault else "Não consegui baixar") in reply
    assert (rig.heard, list(elsewhere.requests)) == ([], [])


@pytest.mark.parametrize("text", ["palavra " * 1200, "x" * 9000, "😀" * 4097], ids=["words", "one", "emoji"])
def test_a_long_reply_is_split_and_a_pix_code_goes_alone(rig, text):
    code = "00020126 LOJA EXEMPLO 6304ABCD"
    rig.respond = lambda _: Outcome(f"{text}\n\n{code}\nObrigado", data={"pix_code": code})
    rig.deliver(message())
    *parts, alone, last = rig.replies()
    assert (len(parts), alone, last) == (3, code, "Obrigado")
    assert (" " if " " in text else "").join(parts) == text.strip()
    assert max(len(part.encode("utf-16-le")) for part in parts) <= 2 * 4096


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([130429, 131016, 2, 4, 131057], ["eco: 1", "eco: 2"]),
        ([131047], ["eco: 2"]),
        ([131056] * 10, ["eco: 2"]),
    ],
)
def test_a_refused_reply_is_retried_by_its_error_code(rig, codes, expected):
    rig.sandbox.refusals += codes
    rig.deliver(message("1"), message("2"))
    assert rig.replies() == expected


@pytest.mark.parametrize("fault", ["lost_reply", "500_after"])
def test_a_reply_in_doubt_is_not_sent_again_and_its_status_settles_it(rig, fault):
    rig.sandbox.inject(Fault(fault))
    rig.deliver(message("1"), message("2"))
    assert rig.replies() == ["eco: 1", "eco: 2"]
    assert len(rig.rows("status = 'in_doubt'")) == 1
    reference = rig.sandbox.requests[0].json()["biz_opaque_callback_data"]
    rig.deliver(statuses=[{"id": "wamid.OUT", "status": "read", "biz_opaque_callback_data": reference}])
    assert rig.rows("status = 'in_doubt'") == []


def test_a_failed_status_is_logged_once_and_masked(rig, caplog):
    errors = [{"code": 131047, "title": "Not sent to +55 81 98765-0001"}]
    for _ in range(2):
        rig.deliver(
            statuses=[{"id": "wamid.OUT", "status": "failed", "recipient_id": WA_ID, "errors": errors}]
        )
    assert (caplog.text.count("131047"), "8765" in caplog.text, rig.replies()) == (1, False, [])


def test_a_code_goes_twice_in_the_template_from_the_tenants_number(rig):
    rig.sandbox.refusals.append(130429)
    rig.channels.send_code("loja-exemplo", "5581987650001", "481516")
    [sent] = rig.sandbox.sent
    body, button = rig.sandbox.requests[-1].json()["template"]["components"]
    assert (sent["number"], sent["to"], button["sub_type"]) == (SAMPLE_NUMBER, "+5581987650001", "url")
    assert body["parameters"] == button["parameters"] == [{"type": "text", "text": "481516"}]


def test_only_a_code_that_certainly_did_not_go_is_refused(rig, rigs):
    with pytest.raises(CodeRefused, match="131026"):
        rig.channels.send_code("loja-exemplo", "558133334444", "481516")
    with pytest.raises(CodeRefused, match="could not be reached"):
        rigs(sandbox_url=f"http://127.0.0.1:{free_port()}").channels.send_code("a", "5581987650001", "1")
    rig.sandbox.inject(Fault("lost_reply"))
    with pytest.raises(Exception, match="answer was lost") as raised:
        rig.channels.send_code("loja-exemplo", "5581987650001", "481516")
    assert (raised.errisinstance(CodeRefused), len(rig.sandbox.sent)) == (False, 1)
