"""What the assistant says to a contractor who is signing up. Fields, plans and facts have their own words."""

from service_commons.replies import PERSON_FOLLOWS

_NOT_THIS_DOCUMENT = f"Não consigo abrir uma conta para esse documento por aqui. {PERSON_FOLLOWS}"

WELCOME = "Olá! Vou cadastrar o seu negócio para cobrar clientes em atraso por PIX."
NO_CREDENTIALS = (
    "Isso parece uma chave ou senha, então descartei. Nunca envie credenciais pelo chat e, por segurança, "
    "gere uma nova. Podemos continuar de onde paramos."
)
CONFIRM = "Está tudo certo? Responda SIM, ou diga o que mudar, como: corrigir CEP 50030-230."
WHICH_FIELD = "Qual dado devo corrigir? Escreva, por exemplo: corrigir e-mail."
CONFIRMED = "Cadastro conferido!"
SALES_PROMPT = "Pergunte o que quiser sobre o serviço, ou escreva PLANOS para escolher um."
NOT_IN_SHEET = "Não tenho essa informação. Para falar com uma pessoa, escreva ATENDENTE."
NO_HURRY = "Tudo bem, nada foi contratado. Quando quiser, escreva PLANOS."
CHOOSE = "Responda com o nome ou o número do plano."
ACCEPT = "Para contratar, escreva ACEITO. Você também pode escrever PLANOS, TERMOS ou corrigir um dado."
DECLINED = "Tudo bem, não vou seguir com a contratação."
TRY_AGAIN = (
    "Não consegui confirmar a abertura da sua conta de recebimento agora. Escreva ACEITO de novo em alguns "
    "minutos: repetir não abre outra conta nem gera cobrança."
)
APPROVAL = {
    "pending": "Seus clientes só poderão pagar depois que o Asaas aprovar a sua conta: abra o e-mail de "
    "ativação que ele enviou e mande os documentos pedidos. Aviso aqui quando a resposta sair.",
    "approved": "O Asaas aprovou a sua conta de recebimento. Seus clientes já podem pagar por PIX.",
    "rejected": "O Asaas não aprovou a sua conta de recebimento, e seus clientes não podem pagar por PIX. "
    "Veja o motivo no painel do Asaas e reenvie os documentos. Nossa equipe já foi avisada.",
}
OPENED = (
    f"Aceite registrado e conta de recebimento aberta! {APPROVAL['pending']} "
    "Escreva PIX para receber o código do seu plano."
)

HANDOFF = {
    "document_taken": _NOT_THIS_DOCUMENT,
    "account_exists": _NOT_THIS_DOCUMENT,
    "document_changed": f"Já iniciamos a abertura de uma conta com outro documento. {PERSON_FOLLOWS}",
    "key_lost": f"Seu aceite está registrado, mas falta uma etapa para liberar a sua conta. {PERSON_FOLLOWS}",
    "subaccount_refused": f"Não consegui concluir a abertura da sua conta de recebimento. {PERSON_FOLLOWS}",
}


def refused(label: str | None) -> str:
    what = f"este dado: {label}" if label else "algum dos dados"
    return f"O Asaas, onde fica a sua conta de recebimento, não aceitou {what}."
