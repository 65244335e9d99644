"""What the assistant says to a debtor. A model may choose among these, and adds no word of its own."""

from collections.abc import Sequence

from debt_assistant.amounts import money
from debt_assistant.records.values import Account, Owed, Terms
from service_commons.replies import APOLOGY as APOLOGY
from service_commons.replies import APOLOGY_ALONE as APOLOGY_ALONE
from service_commons.replies import PERSON_FOLLOWS

_DEBTS_LISTED = 10

ASK_DOCUMENT = "Olá! Para sua segurança, preciso confirmar quem você é. Informe seu CPF ou CNPJ."
BAD_DOCUMENT = "Esse número não é um CPF ou CNPJ válido. Confira e envie de novo, por favor."
ASK_CODE = "Digite o código de 6 dígitos que enviamos. Se ele não chegou, escreva REENVIAR."
USE_LAST_CODE = "Não posso enviar mais códigos agora. Digite o último que chegou ou escreva ATENDENTE."
VERIFY_FIRST = "Antes de continuar, preciso confirmar quem você é. Informe seu CPF ou CNPJ."
NO_DEBT = "Não há nenhum valor em cobrança no seu cadastro."
ASK_FOR_A_PERSON = "Para falar com uma pessoa, escreva ATENDENTE."
OTHER_TERMS = f"Se quiser, posso ver outras condições. {ASK_FOR_A_PERSON}"
SUSPENDED = (
    "A empresa informou um pagamento ou outra mudança em uma dívida do seu acordo, então a cobrança dele "
    "está suspensa. Não pague nenhum código anterior. Para falar com uma pessoa, escreva ATENDENTE."
)
NOTHING_DUE = "Não há nenhum valor vencido no seu cadastro. O que ainda vai vencer não é cobrado por aqui."
OFFER_REPLACED = "A empresa atualizou os valores, e a proposta anterior não vale mais."
DECLINED = f"Tudo bem, nada foi fechado. {OTHER_TERMS}"
UNDONE = "O acordo foi desfeito, e nenhum código dele vale mais."
NOT_UNDERSTOOD = (
    "Desculpe, não entendi. Pode dizer com outras palavras? Para ver as opções, escreva MENU. "
    f"{ASK_FOR_A_PERSON}"
)
HARDSHIP = f"Sinto muito pela sua situação. Você não precisa decidir nada agora. {OTHER_TERMS}"
COMPLAINT = f"Sinto muito pelo incômodo. {ASK_FOR_A_PERSON}"
SMALL_TALK = f"Estou por aqui. Quando quiser ver o saldo e a proposta, escreva SALDO. {ASK_FOR_A_PERSON}"
VERIFIED_ONLY = f"Identidade confirmada. Não entendi o resto da sua mensagem. {SMALL_TALK}"
WITH_A_PERSON = "Seu atendimento está com a nossa equipe. " + PERSON_FOLLOWS
FINISHED = "Este atendimento foi encerrado. Se precisar de ajuda, escreva ATENDENTE."

CVV = "Se precisar de apoio emocional agora, o CVV atende de graça, dia e noite, pelo telefone 188."
HANDOFF = {
    "distress": "Sinto muito que você esteja passando por isso. Você importa mais do que qualquer conta. "
    f"{CVV} Em uma emergência, ligue 192. {PERSON_FOLLOWS}",
    # Nobody has read these messages, and they may tell of distress.
    "unclear": f"Desculpe, não consegui entender. {PERSON_FOLLOWS} {CVV}",
    "bereavement": f"Sinto muito pela sua perda. {PERSON_FOLLOWS}",
    "legal": f"Entendi. {PERSON_FOLLOWS}",
    "wrong_person": "Desculpe o engano. Um atendente vai revisar o cadastro.",
    "opt_out": "Registrei seu pedido para não receber mais mensagens. Um atendente vai cuidar disso.",
    "dispute": "Registrei sua contestação. Um atendente vai verificar e falar com você.",
    "human": f"Claro. {PERSON_FOLLOWS}",
    "change": f"Essa alteração precisa da nossa equipe. {PERSON_FOLLOWS}",
    "code_limit": f"Não posso enviar mais códigos agora. {PERSON_FOLLOWS}",
    "undeliverable": f"Não consegui enviar o código. {PERSON_FOLLOWS}",
    "below_minimum": f"O valor em aberto é menor que o mínimo para PIX. {PERSON_FOLLOWS}",
}


def code_sent(minutes: int, *, expired: bool) -> str:
    return (
        f"{'O código anterior expirou. ' if expired else ''}Se houver um cadastro, o celular registrado nele "
        f"vai receber um código de 6 dígitos, válido por {minutes} minutos. Digite o código aqui."
    )


def wrong_code(left: int) -> str:
    return f"Código incorreto. Você tem mais {left} {'tentativa' if left == 1 else 'tentativas'}."


def locked(hours: int) -> str:
    return f"Por segurança, a verificação fica bloqueada por até {hours} horas. {PERSON_FOLLOWS}"


def greeting(account: Account) -> str:
    return ", ".join(["Identidade confirmada", *account.name.split()[:1]]) + "."


def balance(account: Account) -> str:
    due = f"Seu saldo em aberto com {account.creditor} é de {money(account.balance_cents)}."
    return f"{due} O que ainda vai vencer não entra nesta negociação." if account.upcoming_cents else due


def who(creditor: str) -> str:
    return (
        f"Sou o assistente virtual de {creditor}. Nunca peço senha nem dados de cartão. "
        "Na dúvida, confirme com a empresa por um canal que você já conhece."
    )


def debts(creditor: str, owed: Sequence[Owed]) -> str:
    lines = [f"Estes são os valores registrados por {creditor}:"]
    for debt in owed[:_DEBTS_LISTED]:
        reference = f" (ref. {debt.reference})" if debt.reference else ""
        lines.append(f"- {money(debt.cents)}, com vencimento em {debt.due:%d/%m/%Y}{reference}")
    if rest := owed[_DEBTS_LISTED:]:
        lines.append(f"- mais {len(rest)}, no total de {money(sum(debt.cents for debt in rest))}")
    return "\n".join([*lines, "Se não reconhece algum, escreva ATENDENTE."])


def terms(agreed: Terms) -> str:
    first, last = agreed.payments[0], agreed.payments[-1]
    if agreed.instalments == 1:
        return f"{money(first)} à vista"
    larger = "" if first == last else f" (a primeira de {money(first)})"
    return f"{money(agreed.total_cents)} em {agreed.instalments}x de {money(last)}{larger}"


def offer(proposed: Terms, *, limited: bool) -> str:
    lead = "Assim não consigo. O melhor que posso fazer é" if limited else "Posso fechar por"
    return f"{lead} {terms(proposed)}. Para aceitar, responda SIM."


def agreement(agreed: Terms) -> str:
    return f"Seu acordo está registrado: {terms(agreed)}. Para receber o código de pagamento, escreva PIX."
