"""Made-up files in the shapes that spreadsheets and ERPs save."""

import zipfile
from datetime import date
from io import BytesIO

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from debt_assistant.ingestion.batch import Debt, FileRefused
from debt_assistant.ingestion.report import rejected_report
from debt_assistant.ingestion.spreadsheet import read_spreadsheet

HEADER = ["Nome", "CPF/CNPJ", "Telefone", "Valor (R$)", "Dt. Vencimento"]
ROW = ["João Conceição", "012.345.678-90", "(81) 98765-0001", "R$\xa01.250,50", "10/03/2026"]
DUE = date(2026, 3, 10)
JOAO = Debt("João Conceição", "01234567890", "5581987650001", 125_050, DUE)


def csv(*rows, separator=";", encoding="utf-8"):
    return "".join(separator.join(row) + "\r\n" for row in rows).encode(encoding)


def xlsx(*rows, **sheets):
    book, saved = Workbook(), BytesIO()
    for name, lines in {"Dívidas": rows, **sheets}.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    del book["Sheet"]
    book.save(saved)
    return saved.getvalue()


def repacked(name, change):
    saved = BytesIO()
    with (
        zipfile.ZipFile(BytesIO(xlsx(HEADER, ROW))) as old,
        zipfile.ZipFile(saved, "w", 8, compresslevel=1) as new,
    ):
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part.endswith(name) else old.read(part))
    return saved.getvalue()


def with_cells(index, *cells):
    return read_spreadsheet(csv(HEADER, *([*ROW[:index], cell, *ROW[index + 1 :]] for cell in cells)))


def places(rows):
    return [(row.row, row.column) for row in rows]


FILES = {
    "windows": csv(HEADER, ROW, encoding="cp1252"),
    "bom": csv(HEADER, ROW, encoding="utf-8-sig"),
    "unicode text": csv(HEADER, ROW, separator="\t", encoding="utf-16"),
    "commas": csv(HEADER, [f'"{cell}"' for cell in ROW], separator=","),
    "trailing tabs": csv(HEADER, [f'"{cell}\t"' for cell in ROW]),
    "old mac": csv(HEADER, ROW).replace(b"\n", b""),
    "nul": csv(HEADER, ROW).replace(b"Con", b"Con\0"),
    "report": csv(["sep=;"], ["Devedores"], [";;;"], HEADER, ROW, HEADER, ["Total", "", "", "1.250,50"]),
    "typed cells": xlsx(["Devedores"], [], HEADER, [ROW[0], 1234567890, 5581987650001, 1250.4999999999, DUE]),
    "formula total": xlsx(HEADER, ROW, [None, None, None, "=SUM(D2:D2)"]),
    "wrong dimension": repacked("sheet1.xml", lambda xml: xml.replace(b"A1:E2", b"A1:A1")),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_debt(name):
    batch = read_spreadsheet(FILES[name])
    assert (batch.debts, batch.rejected) == ([JOAO], [])


@pytest.mark.parametrize(
    ("index", "cells"),
    [
        (1, ["1234567890", "1234567890.0", '="01234567890"', "'01234567890", "1,234567890E+09"]),
        (2, ["81987650001", "+55 81 98765-0001", "081987650001", "81 8765-0001"]),
        (2, ["(81) 3222-1000 / (81) 98765-0001", "81987650001 81987650002", "81 98765-0001 (filha)"]),
        (3, ["1250,5", "1250.50", "1,250.50", "1 250,50", " R$ 1250,50 "]),
        (4, ["10/3/26", "10-03-2026", "10.03.2026", "10/03/2026 00:00", "10/mar/26", "2026-03-10", "46091"]),
        (4, ["10 de março de 2026", "2026-03-10T00:00:00", "20260310"]),
    ],
)
def test_every_spelling_gives_the_same_value(index, cells):
    assert with_cells(index, *cells).debts == [JOAO] * len(cells)


def test_a_name_loses_colour_codes_and_keeps_its_emoji():
    coder = "Ana \U0001f469\u200d\U0001f4bb"
    batch = with_cells(0, '"\x1b[1;31mAna\x1b[0m Lima"', f"{coder}\u200b")
    assert [debt.name for debt in batch.debts] == ["Ana Lima", coder]


def test_documents_keep_letters_and_regain_zeros():
    batch = with_cells(1, "12.abc.345/01de-35", "360305000104", "191")
    assert [debt.document for debt in batch.debts] == ["12ABC34501DE35", "00360305000104", "00000000191"]
    company = csv(["Nome", "CNPJ", "Valor", "Venc."], ["Banco", "191", "1", "10/03/26"])
    assert read_spreadsheet(company).debts[0].document == "00000000000191"


@pytest.mark.parametrize(
    ("index", "cell", "cause"),
    [
        (0, "", "missing"),
        (1, "123.456.789-00", "not a valid"),
        (1, "12.345.678-90", "not a valid"),
        (1, "1,12223E+13", "scientific"),
        (3, "-R$ 10,00", "negative"),
        (3, "(10,00)", "negative"),
        (3, "R$ -", "zero"),
        (3, "1,25E+03", "scientific"),
        (3, "1E+3", "scientific"),
        (3, "1.000.000.000,00", "billion"),
        (3, "NaN", "not an amount"),
        (3, "1.25.0", "not an amount"),
        (3, "9" * 15, "billion"),
        (3, "1,250", "ambiguous"),
        (4, "31/02/2026", "not a date"),
    ],
)
def test_a_bad_cell_costs_only_its_row(index, cell, cause):
    batch = with_cells(index, cell, ROW[index])
    assert (batch.debts, places(batch.rejected)) == ([JOAO], [(2, HEADER[index])])
    assert cause in batch.rejected[0].reason


@pytest.mark.parametrize(
    ("cells", "cents"),
    [
        (["1.250"], [125_000]),
        (["1.250", "9,90"], [125_000, 990]),
        (["1,250", "9.90"], [125_000, 990]),
        (["1.250", "9.90"], [990]),
    ],
)
def test_the_column_decides_what_a_lone_mark_means(cells, cents):
    assert [debt.amount_cents for debt in with_cells(3, *cells).debts] == cents


def test_a_bad_phone_keeps_the_debt_and_warns():
    batch = with_cells(2, "", "98765-0001", "5,58199E+12")
    assert [debt.phone for debt in batch.debts] == [None] * 3
    assert places(batch.warnings) == [(3, "Telefone"), (4, "Telefone")]


def test_rows_are_numbered_as_the_spreadsheet_shows_them():
    broken = ['"João\r\nConceição"', *ROW[1:]]
    data = csv(["sep=;"], ["Título"], [], HEADER, broken, ROW[:2], [*ROW, "x"], ['"Ana', *ROW[1:]], ROW)
    batch = read_spreadsheet(data)
    assert (batch.debts, [row.row for row in batch.rejected]) == ([JOAO] * 2, [5, 6, 7])


def test_an_erp_export_gives_open_balances_only():
    header = "Situação;Cliente (Razão Social);Cliente (CNPJ/CPF);Documento;Previsão de Recebimento;Vencimento"
    states = [("Recebido Parcialmente", "40"), ("Recebido", "0"), ("Cancelado", "100"), ("Não pago", "100")]
    batch = read_spreadsheet(
        csv(
            [header, "Valor da Conta", "Valor a Receber"],
            *(
                [status, *ROW[:2], f"00{n}", "20/04/26", ROW[4], "100", left]
                for n, (status, left) in enumerate(states, 1)
            ),
        )
    )
    found = [(debt.amount_cents, debt.due_date, debt.reference, debt.phone) for debt in batch.debts]
    assert found == [(4_000, DUE, "1", None), (10_000, DUE, "4", None)]
    assert places(batch.rejected) == [(3, "Situação"), (4, "Situação")]
    assert [debt.reference for debt in batch.settled] == ["2", "3"]


@pytest.mark.parametrize(
    ("column", "cell", "cents"),
    [
        ("Data de Pagamento", "11/03/2026", []),
        ("Pago?", "Sim", []),
        ("Pago?", "✔️", []),
        ("Pago em", "11/03/2026", []),
        ("Pago em", "", [125_050]),
        ("Pagamento", "Pago", []),
        ("Pagamento", "PIX", [125_050]),
        ("Pago?", "Não", [125_050]),
        ("Valor pago", "250,50", [100_000]),
        ("Status", "Pago parcialmente", []),
        ("Já pagou", "250,50", [100_000]),
        ("Já pagou?", "sim", []),
        ("Deve", "300,00", [30_000]),
        *(
            ("Status", status, [125_050])
            for status in ("", "-", "EM ABERTO", "Vencida há 30 dias", "A vencer")
        ),
    ],
)
def test_what_was_paid_is_not_collected(column, cell, cents):
    batch = read_spreadsheet(csv([*HEADER, column], [*ROW, cell]))
    assert ([debt.amount_cents for debt in batch.debts], len(batch.rejected)) == (cents, 1 - len(cents))


@pytest.mark.parametrize(
    ("column", "cell", "amount"),
    [
        ("Pago em", DUE, 1250.5),
        ("Recebido em", "11/03", 1250.5),
        ("Pago?", "✅", 10),
        ("Status", "Pago", "PG"),
        ("Status atual", "Pago via PIX em 11/03", 10),
    ],
)
def test_a_paid_row_settles_its_debt_however_it_is_marked(column, cell, amount):
    batch = read_spreadsheet(xlsx([*HEADER, column], [*ROW[:3], amount, DUE, cell]))
    [paid] = batch.settled
    assert (batch.debts, paid.document, paid.due_date, paid.paused) == ([], JOAO.document, DUE, False)


@pytest.mark.parametrize(
    "status",
    [
        *("Falecido", "Não cobrar", "Vencido - contestado", "Não deve", "3", "❌"),
        *("Pagou metade", "Pagou 200", "Pago 2 de 5", "Disse que pagou", "Cheque devolvido"),
    ],
)
def test_an_unknown_status_is_named_and_not_collected(status):
    batch = read_spreadsheet(csv([*HEADER, "Situação"], [*ROW, status]))
    [note], [paused] = batch.notes, batch.settled
    assert (batch.debts, places(batch.rejected), paused.paused) == ([], [(2, "Situação")], True)
    assert all(f'1 ("{status}")' in text for text in (note.text, note.for_customer))


def test_each_unread_column_that_may_hold_a_status_is_named():
    columns = {
        "Obs": "Faleceu em março",
        "Cancelado": "sim",
        "Status da nota": "A",
        "Acertou": "não",
        "UF": "PE",
    }
    [note] = read_spreadsheet(csv([*HEADER, *columns], [*ROW, *columns.values()])).notes
    assert 'not read: "Obs", "Cancelado", "Status da nota", "Acertou". ' in note.text


def test_each_unread_column_of_money_is_named():
    columns = {"Entrada": 700, "Valor líquido": "R$ 900,00", "Abatido": 0.5, "Juros": 0, "Dias de atraso": 30}
    batch = read_spreadsheet(xlsx([*HEADER, *columns, "Emissão"], [*ROW, *columns.values(), "10.02.26"]))
    [note] = batch.notes
    assert batch.debts == [JOAO]
    assert 'not read: "Entrada", "Valor líquido", "Abatido". ' in note.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_short_accented_names_are_read_in_any_number_of_rows(encoding):
    for name in ("Zé", "ZÉ", "Nº 5 Ltda", "D’Ávila – ME"):
        for count in (1, 5, 50):
            rows = ([name, ROW[1], "", f"{100 + number},00", ROW[4]] for number in range(count))
            batch = read_spreadsheet(csv(HEADER, *rows, encoding=encoding))
            assert [debt.name for debt in batch.debts] == [name] * count


def test_shared_text_error_cells_gaps_and_the_1904_calendar_are_read_as_excel_shows_them():
    book, saved, shared = Workbook(), BytesIO(), BytesIO()
    book.epoch = CALENDAR_MAC_1904
    for row in [], [*HEADER, "Valor pago"], ["NAME", ROW[1], ROW[2], 1250.5, DUE], [], [*ROW, "#REF!"]:
        book.active.append([None, *row] if row else [])
    book.save(saved)
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    runs = "<si><r><t>João </t></r><r><t>Conceição</t></r><rPh><t>x</t></rPh></si>"
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(shared, "w") as new:
        for part in set(old.namelist()) - {"xl/sharedStrings.xml"}:
            xml = old.read(part).replace(b't="inlineStr"><is><t>NAME</t></is>', b't="s"><v>0</v>')
            new.writestr(part, xml.replace(b"</Types>", listed.encode()))
        new.writestr("xl/sharedStrings.xml", f'<sst xmlns="{SHEET_MAIN_NS}">{runs}</sst>')
    batch = read_spreadsheet(shared.getvalue())
    assert (batch.debts, places(batch.rejected)) == ([JOAO], [(5, "Valor pago")])


def test_identical_rows_are_one_debt_only_if_they_share_a_reference():
    assert len(read_spreadsheet(csv(HEADER, ROW, ROW)).debts) == 2
    batch = read_spreadsheet(csv([*HEADER, "NF"], [*ROW, "7"], [*ROW, "7"]))
    assert (len(batch.debts), places(batch.rejected)) == (1, [(3, "NF")])


def test_every_sheet_is_read_and_a_copied_row_counts_once():
    ana, paid = ["Ana", "11144477735", *ROW[2:]], ["Maria", "12345678909", *ROW[2:]]
    batch = read_spreadsheet(
        xlsx(HEADER, ROW, Notas=[["oi"]], Abril=[HEADER, ana, ROW], Pagos=[HEADER, paid])
    )
    assert [debt.name for debt in batch.debts] == [JOAO.name, "Ana"]
    assert [(row.sheet, row.row) for row in batch.rejected] == [("Abril", 3), ("Pagos", 2)]
    assert batch.skipped_sheets == ["Notas"]


def test_a_formula_without_its_result_is_not_taken_for_an_empty_cell():
    batch = read_spreadsheet(xlsx([*HEADER, "Status"], [*ROW, '=IF(1,"Pago","")']))
    assert (batch.debts, places(batch.rejected)) == ([], [(2, "Status")])


REFUSED = {
    "empty": lambda: b"",
    "PDF": lambda: b"%PDF-1.7",
    "HTML": lambda: b"<html><table></table></html>",
    "old .xls": lambda: b"\xd0\xcf\x11\xe0" + bytes(600),
    "encrypted": lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
    "damaged": lambda: xlsx(HEADER, ROW)[:900],
    "incomplete": lambda: repacked("sheet1.xml", lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml),
    "Vencimento": lambda: csv(HEADER[:4], ROW[:4]),
    "are ambiguous": lambda: csv([*HEADER, "Valor"], [*ROW, "1"]),
    "Row 3.*month first": lambda: csv(HEADER, ROW, [*ROW[:4], "03/25/2026"]),
    "swapped": lambda: xlsx(
        HEADER, *([*ROW[:4], d] for n in range(1, 6) for d in (date(2026, n, 3), f"2{n}/03/26"))
    ),
    "holds no CPF": lambda: csv(["Nome", "Documento", "Valor", "Venc"], ["Ana", "NF 12", "1", ROW[4]]),
    "32 MB": lambda: b"a" * (32 * 2**20 + 1),
    "250,000 rows": lambda: csv(HEADER) + b"a;b\n" * 250_000,
    "limit of 250,000": lambda: repacked("sheet1.xml", lambda _: b"<row><c><v>1</v></c></row>" * 250_001),
    "unpacked": lambda: repacked("styles.xml", lambda xml: xml + b" " * 2**24),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(cause):
    with pytest.raises(FileRefused, match=cause):
        read_spreadsheet(REFUSED[cause]())


def test_the_report_keeps_cells_as_text():
    row = ["=1+1", "00000000001", "+55\x01", "#N/A", "@x"]
    cells = list(load_workbook(BytesIO(rejected_report(read_spreadsheet(csv(HEADER, row))))).active.rows)[1]
    assert [cell.value for cell in cells[4:]] == ["=1+1", "00000000001", "+55\ufffd", "#N/A", "@x"]
    assert {cell.data_type for cell in cells[1:]} == {"s"}
