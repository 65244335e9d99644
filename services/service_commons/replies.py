"""What any agent says when it cannot answer."""

PERSON_FOLLOWS = "Um atendente vai continuar com você."
APOLOGY = "Desculpe, tivemos um problema técnico. " + PERSON_FOLLOWS
APOLOGY_ALONE = "Desculpe, tivemos um problema técnico. Por favor, tente de novo em alguns minutos."


def too_long(limit: int) -> str:
    return f"Sua mensagem é longa demais. Envie de novo com até {limit} caracteres, por favor."
