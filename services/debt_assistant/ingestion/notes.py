"""What a contractor must hear of a whole import: unknown statuses, and columns that were not read."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from debt_assistant.ingestion.batch import Note
from debt_assistant.ingestion.headers import Layout, words
from debt_assistant.ingestion.sheets import Row
from debt_assistant.ingestion.statuses import DOUBTFUL
from debt_assistant.ingestion.values import plain

_NAMED = 8
_SAMPLED = 200
_WITH_CENTS = re.compile(r"[-( ]*(?:R\$[- ]*\d[\d., ]*|\d[\d.]*,\d\d?|\d[\d,]*\.\d+)\)?-?")
_LETTERS = re.compile(r"[^\W\d]+")
_WHOLE = re.compile(r"-?[1-9]\d{0,5}")
_COUNTS_OR_CODES = re.compile(
    r"\b(?:cod|codigo|id|n|no|nr|num|numero|dias?|atraso|mes|meses|ano|idade|qtde?|quantidade|parcelas?"
    r"|cep|loja|filial|linha|item|matricula|serie|agencia|banco|data|emissao)\b"
)


def unknown_statuses(counts: Counter[str]) -> Iterator[Note]:
    if counts:
        named = _listed(status for status, _ in counts.most_common())
        yield Note(
            f"Rows that are not collected, as their status is not known: {counts.total()} ({named}). "
            'To collect one, write "Em aberto" and import again.',
            f"Linhas que não serão cobradas, porque não conheço a situação: {counts.total()} ({named}). "
            'Para cobrar, escreva "Em aberto" e envie de novo.',
        )


def unread_money(layout: Layout, rows: Sequence[Row]) -> Iterator[Note]:
    if unread := _unread_columns(layout, rows, _holds_money):
        named, amount = _listed(unread), _listed([layout.headers[layout.columns[layout.amount][0]]])
        yield Note(
            f"The amount is taken from {amount}. These columns look like money and were not read: {named}. "
            'If they change what is owed, put that in one column named "Saldo".',
            f"O valor vem da coluna {amount}. Estas parecem ter valores e não foram lidas: {named}. "
            'Se elas mudam o que é devido, ponha o resultado em uma só coluna chamada "Saldo".',
        )


def unread_statuses(layout: Layout, rows: Sequence[Row]) -> Iterator[Note]:
    if unread := _unread_columns(layout, rows, _holds_a_status):
        yield Note(
            "These columns may say that a debt is not to be collected, and were not read: "
            f'{_listed(unread)}. If one does, put that in a column named "Situação".',
            "Estas colunas talvez digam que uma dívida não deve ser cobrada, e não foram lidas: "
            f'{_listed(unread)}. Se for o caso, ponha isso em uma coluna chamada "Situação".',
        )


def _unread_columns(
    layout: Layout, rows: Sequence[Row], matters: Callable[[str, Iterable[object]], bool]
) -> list[str]:
    return [
        header or f"#{index + 1}"
        for index, header in enumerate(layout.headers)
        if not layout.reads(index) and matters(header, (cells[index] for _, cells in rows))
    ]


def _holds_a_status(header: str, cells: Iterable[object]) -> bool:
    """Every cell counts, since one death among thousands of rows does."""
    distinct = set(_LETTERS.findall(" ".join({cell[:200] for cell in cells if isinstance(cell, str)})))
    telling = DOUBTFUL.search(words(header)) or re.match("situacao|status", words(header))
    ticks = len(distinct) < 5 and {words(word) for word in distinct} <= {"sim", "nao", "s", "n", "x", "ok"}
    return bool(distinct and (telling or ticks or any(DOUBTFUL.search(words(word)) for word in distinct)))


def _holds_money(header: str, cells: Iterable[object]) -> bool:
    """A workbook keeps 700,00 as 700, so whole numbers count too, unless the header explains them."""
    filled = (plain(cell) for cell in cells if cell)
    sample = list(islice((text for text in filled if text.strip("R$ 0.,-")), _SAMPLED))
    if any(map(_WITH_CENTS.fullmatch, sample)):
        return True
    return any(map(_WHOLE.fullmatch, sample)) and not _COUNTS_OR_CODES.search(words(header))


def _listed(texts: Iterable[str]) -> str:
    quoted = [f'"{text[:40]}"' for text in texts]
    return ", ".join(quoted[:_NAMED]) + (f" +{len(quoted) - _NAMED}" if len(quoted) > _NAMED else "")
