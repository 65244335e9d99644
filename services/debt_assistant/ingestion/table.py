"""The rows under one header, each as a debt, a settled debt or a rejection."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from debt_assistant.ingestion.batch import BadValue, Batch, Debt, Rejected, Settled
from debt_assistant.ingestion.dates import check_day_first, read_date
from debt_assistant.ingestion.headers import MONEY_ROLES, Layout, words
from debt_assistant.ingestion.money import MoneyColumn
from debt_assistant.ingestion.sheets import Formula, Row, Sheet
from debt_assistant.ingestion.statuses import PAID, PARTLY, ending, is_open
from debt_assistant.ingestion.values import cell_text, clean, read_document, read_name, read_phone

_STATUS_SHEET = re.compile(r"(?:contas |titulos |dividas |clientes )?(\w+[ao]s)")
_TOTAL = re.compile(r"(valor |sub ?)?(total|totais|soma)\b")
_TICK = re.compile("[✓✔✅☑]\ufe0f?")
_DATE = re.compile(r"\d\d?/\w|\d{1,4}-\w+-\d|\d\d?\.\d\d?\.\d")
_DOCUMENT_OR_DATE = re.compile(r"\d{3}|\d[-/.]\w")
_WORD = re.compile(r"\d+|[^\W\d]+")
_LEADING_ZEROS = re.compile(r"\b0+(?=\d)")
_YES = frozenset(("sim", "s", "x", "ok", "true", "verdadeiro", "1"))
_NO = frozenset(("", "nao", "n", "false", "falso", "0"))
_CLOSED = {
    "paid": (
        "The debt is already paid, so it was not imported.",
        "A dívida já foi paga e não foi importada.",
    ),
    "cancelled": (
        "The debt is cancelled, so it was not imported.",
        "A dívida foi cancelada e não foi importada.",
    ),
    "zero": ("The amount is zero: nothing is left to collect.", "O valor é zero: não há o que cobrar."),
    "partly": (
        "The debt is partly paid, and is not collected until a column gives the balance. Name it Saldo.",
        "A dívida foi paga em parte, e só será cobrada com o saldo. Inclua uma coluna chamada Saldo.",
    ),
    "unknown": (
        'The status is not known, so the debt is not collected. To collect it, write "Em aberto".',
        'Não conheço essa situação, então a dívida não será cobrada. Para cobrar, escreva "Em aberto".',
    ),
}


class Table:
    """Reads one row at a time into `batch`. `_column` follows the cell in hand, to name it in a rejection."""

    def __init__(self, sheet: Sheet, layout: Layout, rows: Sequence[Row], batch: Batch) -> None:
        self._sheet, self._layout, self._batch = sheet, layout, batch
        self.unknown_statuses: Counter[str] = Counter()
        self._number = self._column = 0
        self._cells: Sequence[object] = ()
        self._money = {
            role: MoneyColumn(cells[indexes[0]] for _, cells in rows)
            for role, indexes in layout.columns.items()
            if role in MONEY_ROLES
        }
        named = _STATUS_SHEET.fullmatch(words(sheet.name))
        self._sheet_status = [named[1]] if named else []
        self._tells_of_payment = bool(named or layout.columns.keys() & {"status", "paid", "paid_on"})
        self._company_columns = {
            index
            for index in layout.columns["document"]
            if "cnpj" in (header := words(layout.headers[index])) and "cpf" not in header
        }
        due = layout.columns["due"][0]
        check_day_first(((number, cells[due]) for number, cells in rows), layout.headers[due])

    def read(self, row: Row) -> Debt | None:
        """The row's debt, if it has one to collect. Any other row but a total is added to the rejected."""
        self._number, self._cells = row
        try:
            return None if self._is_total() else self._debt()
        except BadValue as fault:
            self._batch.rejected.append(self._remark(fault))
            return None

    def remark_on_row(self, fault: BadValue) -> Rejected:
        self._column = self._layout.columns.get("reference", self._layout.columns["document"])[0]
        return self._remark(fault)

    def _remark(self, fault: BadValue) -> Rejected:
        column, cells = self._layout.headers[self._column], tuple(map(cell_text, self._cells))
        return Rejected(self._number, column, str(fault), cells, fault.for_customer, self._sheet.name)

    def _debt(self) -> Debt:
        self._check_width()
        if closed := self._closed() or self._unknown():
            column = self._column
            with suppress(BadValue):
                document, due = self._document(), read_date(self._cell("due"))
                worth = self._legible("balance") or self._legible("face")
                self._batch.settled.append(
                    Settled(document, worth, due, self._reference(), closed in ("unknown", "partly"))
                )
            self._column = column
            raise BadValue(*_CLOSED[closed])
        name, document = read_name(self._first("name")), self._document()
        cents = self._open_cents()
        if cents is None:
            raise BadValue("The amount is missing. Fill it in.", "Falta o valor. Preencha-o.")
        if cents < 0:
            raise BadValue(
                "The amount is negative, so this is not a receivable.",
                "O valor é negativo, então não é uma conta a receber.",
            )
        due, reference = read_date(self._cell("due")), self._reference()
        return Debt(name, document, self._phone(), cents, due, reference, self._legible("face"))

    def _closed(self) -> str | None:
        """Why there is nothing to collect, if so."""
        self._column = self._layout.columns[self._layout.amount][0]
        if not self._tells_of_payment:
            return "zero" if self._open_cents() == 0 else None
        statuses = [words(clean(cell)) for cell in self._each("status")] + self._sheet_status
        partly = any(map(PARTLY.search, statuses))
        for end in map(ending, statuses):
            if end == "cancelled" or (end and not partly):
                return end
        flag = self._words("paid")
        if flag in _YES or PAID.fullmatch(flag) or _TICK.fullmatch(clean(self._cell("paid"))):
            return "paid"
        knows_balance = self._layout.amount == "balance" or self._received()
        if partly and not knows_balance:
            self._column = self._layout.columns["status"][0]
            return "partly"
        dated = re.search("[1-9]", self._words("paid_on")) or self._paid_cell_is_a_date()
        if dated and not (knows_balance and self._open_cents()):
            return "paid"
        return "zero" if self._open_cents() == 0 else None

    def _unknown(self) -> str | None:
        for index in self._layout.columns.get("status", ()):
            status = clean(self._at(index))[:200]
            if not is_open(words(status)) or (status.strip("-–—") and not words(status)):
                self.unknown_statuses[status] += 1
                return "unknown"
        return None

    def _open_cents(self) -> int | None:
        if self._layout.amount == "balance":
            return self._cents("balance")
        if len(self._money) == 1:
            return self._cents("face")
        received, face = self._received(), self._cents("face")
        return max(face - received, 0) if face and face > 0 else face

    def _received(self) -> int:
        # A column named "Pago" holds yes or no in some files, and an amount or a date in others.
        amount = None
        if "paid" in self._money and self._words("paid") not in _NO and not self._paid_cell_is_a_date():
            amount = self._cents("paid")
        return abs(amount or self._cents("received") or 0)

    def _paid_cell_is_a_date(self) -> bool:
        return bool(_DATE.match(clean(self._cell("paid"))))

    def _legible(self, role: str) -> int:
        """An amount that only helps to find the debt on record, so that a bad one costs nothing."""
        try:
            return self._cents(role) or 0
        except BadValue:
            return 0

    def _cents(self, role: str) -> int | None:
        column = self._money.get(role)
        return column.cents(self._at(self._layout.columns[role][0])) if column else None

    def _document(self) -> str:
        cell = self._first("document")
        return read_document(cell, "cnpj" if self._column in self._company_columns else None)

    def _phone(self) -> str | None:
        """The first usable phone. Without one the debt still goes in, with a warning if one was typed."""
        warning = None
        for index in self._layout.columns.get("phone", ()):
            self._column, cell = index, self._cells[index]
            if "area_code" in self._layout.columns and len(re.sub(r"\D", "", clean(cell))) in (8, 9):
                cell = f"{clean(self._cells[self._layout.columns['area_code'][0]])} {clean(cell)}"
            try:
                if phone := read_phone(cell):
                    return phone
            except BadValue as fault:
                english, portuguese = "Imported without a phone.", "Importada sem telefone."
                warning = self._remark(BadValue(f"{english} {fault}", f"{portuguese} {fault.for_customer}"))
        if warning:
            self._batch.warnings.append(warning)
        return None

    def _reference(self) -> str | None:
        # Saving in another format drops leading zeros, which must not make it another debt.
        reference = " ".join(_WORD.findall(clean(self._first("reference"))[:200].lower()))
        if not reference.strip("0 "):
            return None
        instalment = "instalment" in self._layout.columns and re.match(r"\d+", self._words("instalment"))
        text = f"{reference} {instalment[0]}" if instalment else reference
        return _LEADING_ZEROS.sub("", text)

    def _is_total(self) -> bool:
        columns = self._layout.columns
        for index in columns["document"] + columns["due"]:
            if _DOCUMENT_OR_DATE.search(cell_text(self._cells[index])):
                return False
        labels = [
            words(cell[:200]) for cell in self._cells if isinstance(cell, str) and type(cell) is not Formula
        ]
        unnamed = not any(clean(self._cells[index]) for index in columns["name"])
        summed = re.search(r"\d", clean(self._cells[columns[self._layout.amount][0]]))
        return any(map(_TOTAL.match, labels)) or bool(unnamed and summed)

    def _check_width(self) -> None:
        extra = self._cells[len(self._layout.headers) :]
        self._column = amount = self._layout.columns[self._layout.amount][0]
        if extra and self._sheet.separator:
            split = re.fullmatch(r"[^,]*\d,\d\d?", ",".join(map(clean, self._cells[amount : amount + 2])))
            if any(map(clean, extra)) or (split and self._sheet.separator == ","):
                raise BadValue(
                    "The row has more cells than the header. Quote the value that holds the separator.",
                    "A linha tem mais células que o cabeçalho. Ponha entre aspas o valor com o separador.",
                )

    def _words(self, role: str) -> str:
        return words(cell_text(self._cell(role))[:200]) if role in self._layout.columns else ""

    def _each(self, role: str) -> list[object]:
        return [self._at(index) for index in self._layout.columns.get(role, ())]

    def _cell(self, role: str) -> object:
        """The cell in the role's most trusted column."""
        return self._at(self._layout.columns[role][0]) if role in self._layout.columns else None

    def _first(self, role: str) -> object:
        """The first cell with something in it among the role's columns."""
        indexes = self._layout.columns.get(role, ())
        if len(indexes) == 1:
            return self._at(indexes[0])
        for index in indexes:
            if clean(cell := self._at(index)).strip("-"):
                return cell
        return self._cell(role)

    def _at(self, index: int) -> object:
        self._column, cell = index, self._cells[index]
        if type(cell) is Formula and clean(cell) == cell:
            raise BadValue(
                "The formula was saved without its result. Open the file in a spreadsheet and save it again.",
                "A fórmula foi salva sem o resultado. Abra o arquivo no Excel e salve-o de novo.",
            )
        return cell
