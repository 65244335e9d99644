"""MSK: the library's masking, short of the numbers that a customer service has to read."""

import re
from collections.abc import Collection, Sequence

from brutils import is_valid_cnpj, is_valid_cpf

from turnout.masking import Finding, find

_NUMBER = r"\(* ?-?\d[\d.,]{0,40}+ ?\)*"
_OPERATOR = r"(?:[+*x×÷]|mais|menos|vezes|(?:dividido|multiplicado) por)"
# A hyphen or a slash also writes phones and lists of them, so it counts only between short or asked-for sums.
_ARITHMETIC = re.compile(
    rf"(?:quanto (?:[eé]|d[aá])|calcul[ea]r?:?) {_NUMBER}(?: ?(?:{_OPERATOR}|[-−/]) ?{_NUMBER})+"
    rf"|(?<![\d.,(]){_NUMBER}(?: ?{_OPERATOR} ?{_NUMBER})+"
    r"|(?<!\d)\d{1,6}(?: [-−/] \d{1,6}(?!\d))+",
    re.IGNORECASE,
)
_ID = re.compile(
    r"\b(?:(?:PED|FAT|INV|REE)[- ]?|(?:pedido|fatura|protocolo)(?: n[º°o.]| n[uú]mero| [eé])?:? #?)\d[\d-]*",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(?:c[oó]digo|senha|token|pin|cpf|cnpj|telefone|celular)\W{0,3}(?:[eé] )?$", re.IGNORECASE
)


def mask_personal(text: str, reads: Collection[str] = (), computed: Sequence[str] = ()) -> str:
    """The text with labels such as `[cpf]`. Numbers in `computed` results stay, as does a PIX code."""
    findings = [found for found in find(text) if found.kind != "pix" and found.kind not in reads]
    if not findings:
        return text
    plain = {
        at for rule in (_ARITHMETIC, _ID) for match in rule.finditer(text) for at in range(*match.span())
    }
    parts, done = [], 0
    for found in findings:
        value = text[found.start : found.end]
        is_number = plain.issuperset(range(found.start, found.end)) and not _is_surely_personal(text, found)
        if not (is_number or any(value in result for result in computed)):
            parts += [text[done : found.start], f"[{found.kind}]"]
            done = found.end
    return "".join(parts) + text[done:]


def _is_surely_personal(text: str, found: Finding) -> bool:
    digits = re.sub(r"\D", "", text[found.start : found.end])
    labelled = _LABEL.search(text[max(0, found.start - 20) : found.start])
    return bool(found.kind == "card" or labelled or is_valid_cpf(digits) or is_valid_cnpj(digits))
