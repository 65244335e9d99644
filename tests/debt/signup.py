"""What a new company types, from its first message to the accepted contract."""

SIGN_UP = [
    "oi",
    "12.ABC.345/01DE-35",
    "Padaria Pão Quente Ltda",
    "é uma ltda",
    "Contato@PaoQuente.example",
    "(81) 99876-5432",
    "uns 25 mil",
    "50030-230",
    "Rua da Aurora, 120",
    "Boa Vista",
    "sim",
    "como funciona?",
    "planos",
    "quero o profissional",
    "aceito",
]
