import pytest

from tests.store.support import dump
from turnout import ConversationKey

KEY = ConversationKey("plataforma", "debt", "owner")
SHEET = (
    "Nome;CPF;Celular;Valor;Vencimento\nBia Exemplo;529.982.247-25;(81) 98765-0009;R$ 1.250,50;10/01/2026\n"
)
BAD_ROW = "=1+1;123.456.789-00;;10,00;10/01/2026\n"


@pytest.fixture(params=["false", "true"], ids=["legacy", "graph"])
def assistant(request, start, monkeypatch):
    monkeypatch.setenv("MIGRATE_OPS_TO_LANGGRAPH", request.param)
    assistant = start()
    assistant.conversations.amend(KEY, state="INGESTION", context={"contractor_id": "oficina-exemplo"})
    return assistant


def upload(assistant, text):
    return assistant.send(KEY, "", attachments=[{"filename": "x.csv", "content": text.encode("cp1252")}])


def balance(assistant, clock, tenant="oficina-exemplo"):
    ledger = assistant.records.of(tenant)
    debtor = ledger.find_debtor("document", "52998224725")
    return debtor and ledger.account(debtor, clock().date()).balance_cents


def test_nothing_goes_in_before_the_yes_and_nothing_twice(assistant, clock):
    assert "1 dívida de 1 devedor, somando R$ 1.250,50" in upload(assistant, SHEET).message
    assert balance(assistant, clock) is None
    assert "Novas: 1." in assistant.send(KEY, "sim").message
    upload(assistant, SHEET)
    assert "Novas: 0. Já cadastradas: 1." in assistant.send(KEY, "sim").message
    assert "De R$ 1.250,50 para R$ 150,00" in upload(assistant, SHEET.replace("1.250,50", "150,00")).message
    assert "vencimento mudou" in upload(assistant, SHEET.replace("10/01", "10/02")).message
    assert "deixam de ser cobradas: 1" in upload(assistant, SHEET.replace("1.250,50", "0,00")).message
    assert (balance(assistant, clock), balance(assistant, clock, "loja-exemplo")) == (125050, None)


def test_a_discarded_or_old_preview_imports_nothing(assistant, clock):
    upload(assistant, SHEET)
    assistant.send(KEY, "não")
    assert dump(assistant.records.url, "debt_staged_imports") == "[]"
    upload(assistant, SHEET)
    clock.advance(minutes=61)
    assert "nada foi importado" in assistant.send(KEY, "sim").message
    assert balance(assistant, clock) is None


def test_the_report_of_rejected_rows_is_only_for_its_contractor(assistant):
    preview = upload(assistant, SHEET + BAD_ROW)
    other = ConversationKey("plataforma", "debt", "other")
    assistant.conversations.amend(other, state="INGESTION", context={"contractor_id": "loja-exemplo"})
    assert "Linha 3" in preview.message
    assert assistant.rejected_report(KEY, preview.data["report_id"])
    assert assistant.rejected_report(other, preview.data["report_id"]) is None


def test_the_preview_names_unknown_statuses_and_unread_money(assistant):
    header, row = SHEET.splitlines()
    message = upload(assistant, f"{header};Desconto;Status\n{row};100,00;Falecido\n").message
    assert [word in message for word in ("0 dívidas", '"Desconto"', '"Falecido"')] == [True] * 3


def test_a_file_that_is_no_spreadsheet_is_refused_with_its_cause(assistant):
    assert "PDF" in upload(assistant, "%PDF-1.7\n").message


@pytest.mark.parametrize("erp", ["Bling", "Omie", "Sankhya"])
def test_an_erps_sandbox_is_previewed_and_imported(assistant, erp):
    assert "conta de exemplo" in assistant.send(KEY, f"uso o {erp}").message
    assistant.send(KEY, "sim")
    assert f"'{erp.lower()}'" in dump(assistant.records.url, "debt_debts")
