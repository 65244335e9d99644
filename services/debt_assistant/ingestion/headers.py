"""Which column holds what, going by its header."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from debt_assistant.ingestion.batch import FileRefused
from debt_assistant.ingestion.values import cell_text, clean

SEARCHED_ROWS = 100
MONEY_ROLES = ("balance", "face", "received", "paid")

_FILLERS = frozenset("de do da dos das em e ou o com r rs brl reais app".split())  # noqa: SIM905
_SHORT = {
    **dict.fromkeys(("dt", "dta"), "data"),
    **dict.fromkeys(("vl", "vlr", "val"), "valor"),
    **dict.fromkeys(("venc", "vencto", "vcto", "vecto", "vence"), "vencimento"),
    **dict.fromkeys(("n", "no", "nr", "nro", "num"), "numero"),
    **dict.fromkeys(("tel", "fone", "telefones"), "telefone"),
    **dict.fromkeys(("whats", "zap", "wpp"), "whatsapp"),
    **dict.fromkeys(("pgto", "pagto"), "pagamento"),
    **dict.fromkeys(("devedor", "sacado", "pagador", "parceiro"), "cliente"),
    "doc": "documento",
    "cel": "celular",
}
# For each role, its spellings from the most trusted to the least. The first role that fits takes the column.
_SPELLINGS = {
    "balance": [
        r"(valor |saldo |total )?(aberto|a receber|pendente|restante)|(valor )?saldo( cliente| atual)?",
        r"(ainda |quanto )?(deve|devendo|falta|resta)( pagar| receber)?",
    ],
    "document": [
        r"(numero |cliente )?(cpf ?cnpj|cnpj ?cpf|cpf|cnpj)( cliente( fornecedor)?)?",
        r"documento (cpf cnpj|cpf|cnpj|cliente)",
        r"documento",
    ],
    "name": [
        r"(nome |cliente )?razao social( cliente)?",
        r"nome( completo)?( cliente)?|cliente nome",
        r"cliente( fornecedor)?",
        r"(cliente )?(nome )?fantasia",
    ],
    "phone": [
        r"(numero |telefone )?(celular|whatsapp)( celular| whatsapp| telefone)?( cliente| ddd| \d)?",
        r"(numero |cliente |ddd )?telefone( cliente| contato| ddd| principal| fixo| \d)?",
        r"contato",
    ],
    "area_code": [r"ddd"],
    "face": [
        r"valor (devido|atualizado|a pagar)|total devido",
        r"valor parcela",
        r"valor( divida| debito)?|divida|debito",
        r"valor (conta|documento|titulo|original|total|cobranca|fatura|boleto|liquido)",
        r"total",
    ],
    "received": [r"(valor|total) (ja )?(recebido|pago|baixado)"],
    "due": [
        r"(data )?vencimento( atual| parcela| titulo| divida)?",
        r"(data )?vencimento original",
        r"(data )?previsao( recebimento)?|data prevista",
    ],
    "status": [
        r"(situacao|status)( pagamento| titulo| conta| divida| debito| parcela| cobranca| boleto| fatura"
        r"| cliente| financeir[ao])?( atual)?",
        r"pagamento",
    ],
    "paid": [r"(ja |quanto )?(pago|paga|pagou|quitado|recebido|liquidado|baixado)"],
    "paid_on": [r"(data )?(liquidacao|baixa|quitacao)|data (pagamento|recebimento)"],
    "reference": [
        r"(numero )?(titulo|documento|duplicata|fatura|boleto)|nosso numero",
        r"(numero )?(nf|nf ?e|nota|nota fiscal|contrato|pedido)",
        r"id|referencia",
    ],
    "instalment": [r"(numero )?parcela"],
}
_NEEDED = {
    ("name",): ("the name (Nome)", "Nome"),
    ("document",): ("the CPF or CNPJ (CPF/CNPJ)", "CPF/CNPJ"),
    ("balance", "face"): ("the amount (Valor)", "Valor"),
    ("due",): ("the due date (Vencimento)", "Vencimento"),
}


@lru_cache(maxsize=1024)
def words(text: str) -> str:
    """Lower-case words, without accents or punctuation."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", clean(text)))
    return " ".join(re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z]{2})(?=[A-Z][a-z])", " ", bare).lower()))


@lru_cache(maxsize=1024)
def _role(header: str) -> tuple[str, int] | None:
    spelling = " ".join(_SHORT.get(word, word) for word in words(header).split() if word not in _FILLERS)
    spelling = spelling.replace("c p f", "cpf").replace("c n p j", "cnpj")
    for role, patterns in _SPELLINGS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, spelling):
                return role, rank
    return None


class Layout:
    """A row taken as headers. `columns` has each role's column indexes, the most trusted first."""

    def __init__(self, cells: Sequence[object]) -> None:
        self.headers = tuple(clean(cell_text(cell)[:200]) for cell in cells)
        self._roles = {index: role for index, text in enumerate(self.headers) if (role := _role(text))}
        vague = [index for index, role in self._roles.items() if role == ("document", 2)]
        if len(vague) < sum(role == "document" for role, _ in self._roles.values()):
            # Beside a CPF column, "Documento" is an invoice number.
            self._roles.update(dict.fromkeys(vague, ("reference", 0)))
            vague = []
        self.vague_document = bool(vague)
        self.columns: dict[str, list[int]] = {}
        for index in sorted(self._roles, key=self._roles.__getitem__):
            self.columns.setdefault(self._roles[index][0], []).append(index)
        self.missing = [names for roles, names in _NEEDED.items() if self.columns.keys().isdisjoint(roles)]
        self.score = len(_NEEDED) - len(self.missing)
        self.amount = "balance" if "balance" in self.columns else "face"

    def reads(self, index: int) -> bool:
        """Of several columns for one amount, only the most trusted is read."""
        role = self._roles[index][0] if index in self._roles else None
        return role is not None and (role not in MONEY_ROLES or index == self.columns[role][0])

    def check(self, row: int) -> None:
        """Refuse headers that leave a choice of amount or date."""
        for role in self.amount, "due":
            first, *others = self.columns[role]
            if others and self._roles[first] == self._roles[others[0]]:
                one, other = self.headers[first], self.headers[others[0]]
                raise FileRefused(
                    f'Row {row}: the columns "{one}" and "{other}" are ambiguous. Remove or rename one.',
                    f'Linha {row}: as colunas "{one}" e "{other}" são ambíguas. Remova ou renomeie uma.',
                )

    def refusal(self) -> FileRefused:
        english, portuguese = (", ".join(names) for names in zip(*self.missing, strict=True))
        return FileRefused(
            f"No header was found for {english}. Name the columns in one of the first {SEARCHED_ROWS} rows.",
            f"Não encontrei estas colunas: {portuguese}. Dê esses nomes a elas no cabeçalho.",
        )
