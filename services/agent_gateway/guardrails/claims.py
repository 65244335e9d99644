"""REVPREC: whether a reply says that something was done which nothing did."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent_gateway.wording import fold, order_ids
from turnout import Outcome


class _Action(NamedTuple):
    claim: str
    proof: str
    """Matches the name of a tool or effect that does it, or a looked-up record that shows it done."""


def _done(noun: str) -> str:
    made = r"(?:feit|abert|concluid|emitid|(?:realiz|efetu|process|aprov|confirm|registr|solicit|aplic)ad)"
    i_made = (
        r"(?:fiz|fizemos|abri|abrimos|emiti|emitimos|conclui"
        r"|(?:realiz|efetu|process|aprov|confirm|registr|solicit)(?:ei|amos)|apliquei|aplicamos)"
    )
    return rf"\b(?:{noun})\b.{{0,60}}?\b{made}[oa]s?\b|\b{i_made}\b.{{0,40}}?\b(?:{noun})\b"


_CANCELLABLE = r"(?:ped(?:ido|-\d+)|compra|plano|assinatura|linha|servico|contrato|fatura|divida|acordo)"
_ACTIONS = (
    _Action(
        _done("reembolso|estorno|devolucao|ressarcimento")
        + r"|\b(?:reembols|estorn)(?:ei|amos|ad[oa]s?)\b|\bdevolvi\b"
        + r"|\b(?:valor|dinheiro)\b.{0,30}\bdevolvido",
        r"refund|reembolsad|estornad|devolvid",
    ),
    _Action(
        _done("cancelamento") + rf"|\bcancel(?:ei|amos)\b|\b{_CANCELLABLE}s?\b.{{0,40}}?\bcancelad[oa]s?\b",
        r"cancel",
    ),
    _Action(_done("troca") + r"|\btroquei\b", r"exchange|trocad"),
    _Action(r"\b(?:re)?agend(?:ei|amos)\b|\b(?:visita|coleta)\b.{0,30}\bagendada", r"schedule|agendad"),
    _Action(r"\b(?:alterei|mudei|atualizei)\b.{0,20}\b(?:endereco|vencimento)", r"change|update"),
    _Action(_done("chamado"), r"ticket"),
)
_NOT_A_CLAIM = re.compile(
    r"\b(?:nao|nunca|nenhuma?|nada|se|caso|quando|assim que|apos|sera|serao|ser|seja|for|seria|sao)\b"
)


def claims_too_much(outcome: Outcome) -> bool:
    """A claim stands on a proof of its kind, which names the same order if both name one."""
    proofs = list(_proofs(outcome))
    for sentence in re.findall(r"[^.!?\n]+[.!?]?", fold(outcome.message)):
        clauses = re.split(r"[,;]|\bmas\b", sentence)
        for clause in clauses[:-1] if sentence.endswith("?") else clauses:  # a question claims nothing
            for action in _ACTIONS:
                claim = re.search(action.claim, clause)
                if claim and not _NOT_A_CLAIM.search(clause[: claim.end()]):
                    found = [proof for proof in proofs if re.search(action.proof, proof)]
                    proven = set(order_ids(" ".join(found)))
                    if not found or (proven and not proven.issuperset(order_ids(clause))):
                        return True
    return False


def _proofs(outcome: Outcome) -> Iterator[str]:
    yield from outcome.context.get("performed", ())
    for call in outcome.effects:
        if call.status == "performed":
            yield " ".join([call.name, *order_ids(str(call.args))])
    for tool in outcome.telemetry.get("tools", ()):
        if tool["ok"]:
            result = str(tool["result"])
            # Other tools repeat what they were given, which proves nothing.
            shown = [fold(result)] if tool["name"].startswith("look_up") else order_ids(result)
            yield " ".join([tool["name"], *shown])
