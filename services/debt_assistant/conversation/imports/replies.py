"""What INGESTION says."""

from debt_assistant.amounts import money
from debt_assistant.conversation.contractor import discounts
from debt_assistant.conversation.contractor.replies import APPROVAL
from debt_assistant.conversation.imports.facet import Preview
from debt_assistant.ingestion.load import Loaded

ASK_SOURCE = "Envie uma planilha (CSV ou XLSX) com quem lhe deve, ou diga seu ERP: Bling, Omie ou Sankhya."
ASK_CONFIRMATION = "Há uma importação aguardando. Responda SIM para importar ou NÃO para descartar."
ONE_FILE = "Envie uma planilha de cada vez, por favor."
DISCARDED = f"Tudo bem, nada foi importado. {ASK_SOURCE}"
TOO_OLD = (
    "Essa prévia tem mais de uma hora, então nada foi importado. Envie a planilha ou o nome do ERP de novo."
)
NO_SECRETS = (
    "Não envie chaves nem senhas por aqui: troque essa no seu ERP. "
    "A conexão é feita pela nossa equipe; escreva ATENDENTE para pedir."
)
_ERP_PROBLEMS = {
    "not_connected": "O {erp} não está conectado. Escreva ATENDENTE para conectar; não envie chaves aqui.",
    "reconnect": "O {erp} recusou o nosso acesso. Escreva ATENDENTE para conectar de novo.",
    "limited": "O {erp} limitou as consultas. Nada foi importado; tente de novo mais tarde.",
}
_ERP_UNAVAILABLE = (
    "Não consegui ler todos os títulos do {erp}. Nada foi importado; tente de novo em alguns minutos."
)


def file_refused(cause: str) -> str:
    return f"Não consegui ler a planilha, e nada foi importado. {cause}"


def erp_failed(erp: str, kind: str) -> str:
    return _ERP_PROBLEMS.get(kind, _ERP_UNAVAILABLE).format(erp=erp.capitalize())


def preview(found: Preview, *, confirm: bool) -> str:
    debts, debtors = _count(found.debts, "dívida", "dívidas"), _count(found.debtors, "devedor", "devedores")
    lines = [f"Encontrei {debts} de {debtors}, somando {money(found.cents)}."]
    if found.sample:
        lines.insert(0, "Sandbox: estes títulos são de uma conta de exemplo.")
    if found.upcoming:
        lines.append(f"Sem cobrança até o vencimento: {_count(found.upcoming, 'dívida', 'dívidas')}.")
    if found.without_phone:
        unreachable = _count(found.without_phone, "devedor", "devedores")
        lines.append(f"Sem celular para receber o código: {unreachable}.")
    if found.rejected:
        lines += [f"Fora da importação: {_count(found.rejected, 'linha', 'linhas')}.", *found.examples]
    lines += _changes(found)
    if found.added_to:
        lines.append(
            "Com dívida nova somada a outra já cadastrada, que não veio agora: "
            f"{_count(found.added_to, 'devedor', 'devedores')}. "
            "Se só o vencimento mudou, inclua a linha antiga com a situação Cancelado."
        )
    if found.debts:
        lines.append(f"{discounts.summary(found.max_discount)} Para ver ou mudar, escreva DESCONTOS.")
    if found.approval in ("pending", "rejected"):
        lines.append(APPROVAL[found.approval])
    last = "Responda SIM para importar ou NÃO para descartar." if confirm else "Não há nada para importar."
    return "\n".join([*lines, *found.notes, last])


def policy(max_discount: int | None, *, missed: bool, preview_waits: bool) -> str:
    lines = [discounts.describe(max_discount), "Acordos já fechados não mudam.", discounts.HOW_TO_LIMIT]
    if missed:
        lines.insert(0, discounts.UNCHANGED)
    return "\n".join([*lines, ASK_CONFIRMATION] if preview_waits else lines)


def loaded(done: Loaded) -> str:
    counts = {
        "Novas": done.added,
        "Atualizadas": done.updated,
        "Já cadastradas": done.unchanged,
        "Baixadas": done.closed,
        "Com o acordo suspenso até um atendente conferir": done.disputed,
    }
    told = [f"{label}: {_number(count)}." for label, count in counts.items() if count or label == "Novas"]
    if done.presumed:
        told.append(
            f"Com o mesmo devedor e vencimento de uma dívida já cadastrada, mas outro valor: "
            f"{_count(done.presumed, 'linha', 'linhas')}. Tratei como a mesma dívida. "
            "Se for outra, envie as duas na mesma planilha."
        )
    return " ".join(["Importação concluída.", *told, "Quando quiser, envie outra planilha."])


def _changes(found: Preview) -> list[str]:
    counts = {
        "Já cadastradas que deixam de ser cobradas": found.closing,
        "Em acordo, que fica suspenso até um atendente conferir": found.closing_agreed,
        "Já cadastradas que mudam de valor": found.repriced,
    }
    return [
        *(f"{label}: {_count(count, 'dívida', 'dívidas')}." for label, count in counts.items() if count),
        *(
            f"- De {money(before)} para {money(after)}, com vencimento em {due:%d/%m/%Y}."
            for before, after, due in found.largest_changes
        ),
    ]


def _count(count: int, one: str, many: str) -> str:
    return f"{_number(count)} {one if count == 1 else many}"


def _number(count: int) -> str:
    return f"{count:,}".replace(",", ".")
