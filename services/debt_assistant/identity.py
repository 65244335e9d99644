"""Documents and phones, reduced to the one form in which they are stored and looked up."""

import re
import unicodedata

from service_commons.brazil import normal_phone as normal_phone

# People put any marks between a CPF's groups. Its check digits tell it from other numbers.
_CPF = r"(?:\d{3}[^0-9A-Z]{0,3}){3}\d\d"
_CNPJ = r"[0-9A-Z]{2}[. ]?[0-9A-Z]{3}[. ]?[0-9A-Z]{3}[/ ]?[0-9A-Z]{4}[- ]?\d\d"
# A look-ahead finds overlapping candidates: words before a document can look like the start of a CNPJ.
_DOCUMENTS = [re.compile(rf"(?<![0-9])(?=({shape})(?![0-9]))", re.ASCII) for shape in (_CPF, rf"\b{_CNPJ}")]


def find_document(text: str) -> str | None:
    """The first CPF or CNPJ in `text` whose check digits are right, bare and upper-case."""
    from brutils import is_valid_cnpj, is_valid_cpf

    text = unicodedata.normalize("NFKC", text).upper()
    for pattern, is_valid in zip(_DOCUMENTS, (is_valid_cpf, is_valid_cnpj), strict=True):
        for candidate in pattern.findall(text):
            bare = re.sub(r"[^0-9A-Z]", "", candidate)
            # "MEU CPF 123 456..." has a CNPJ's shape too, but nobody spaces out one with letters.
            if (bare.isdigit() or " " not in candidate) and is_valid(bare):
                return bare
    return None
