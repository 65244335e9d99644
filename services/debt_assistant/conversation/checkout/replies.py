"""What CHECKOUT says."""

from debt_assistant.amounts import money
from debt_assistant.conversation.checkout.payments import Bill
from debt_assistant.payment.billing import Pix

TRY_AGAIN = "O sistema de pagamentos não respondeu agora. Por favor, tente de novo em alguns minutos."
REVIEW = "Preciso que a nossa equipe confira esta cobrança. Um atendente vai continuar com você."
CONFIRMED = "Pagamento confirmado, obrigado! "
SETTLED = CONFIRMED + "Seu acordo está quitado."
PLAN_PAID = CONFIRMED + (
    "Seu plano está ativo. Para importar as dívidas, envie uma planilha (CSV ou XLSX) "
    "ou diga o nome do seu ERP: Bling, Omie ou Sankhya."
)
NOT_SEEN = (
    "Ainda não identifiquei esse pagamento. Se acabou de pagar, não pague de novo: aviso quando ele chegar. "
    "Se pagou de outra forma, escreva ATENDENTE."
)
UNAPPROVED = (
    "A conta da empresa ainda não foi liberada para receber por PIX. Seu acordo continua valendo: "
    "escreva PIX de novo daqui a alguns dias, ou ATENDENTE para falar com uma pessoa."
)
HELD = (
    "Seu PIX está em análise de segurança, o que pode levar até 72 horas. "
    "Não pague de novo: aviso quando a análise terminar."
)
REFUNDED = "O pagamento anterior foi devolvido à conta de origem, então esse valor continua em aberto. "
REFUND_NOTICE = REFUNDED + "Para um novo código, escreva PIX. Para falar com uma pessoa, escreva ATENDENTE."
REPLACED = "O código anterior venceu e foi cancelado. "


def pix(bill: Bill, charge: Pix) -> str:
    """The code comes last and alone on its line, so that nothing is copied with it."""
    return f"Este é o PIX {_what(bill)}. Pague até {charge.due:%d/%m/%Y}. Copie e cole:\n\n{charge.code}"


def waiting(bill: Bill) -> str:
    return f"Estou aguardando o PIX {_what(bill)}. Para receber o código de novo, escreva PIX."


def last_received(bill: Bill) -> str:
    return f"O último pagamento que recebemos é o da parcela {bill.paid}. Se fez outro, escreva ATENDENTE."


def how_to_change(bill: Bill) -> str:
    if bill.paid or bill.is_plan:
        return "Para mudar algo, escreva ATENDENTE."
    return "Para desfazer o acordo e negociar de novo, escreva CANCELAR."


def next_instalment(bill: Bill) -> str:
    if not bill.paid:
        return f"Para receber o código {_what(bill)}, escreva PIX."
    return (
        f"A parcela {bill.next.number} de {bill.terms.instalments}, de {money(bill.next.cents)}, "
        f"é para {bill.next_due:%d/%m/%Y}. Quando quiser pagar, escreva PIX."
    )


def _what(bill: Bill) -> str:
    count = bill.terms.instalments
    what = f"da parcela {bill.next.number} de {count}" if count > 1 else "do seu acordo"
    return f"{'do seu plano' if bill.is_plan else what}, de {money(bill.next.cents)}"
