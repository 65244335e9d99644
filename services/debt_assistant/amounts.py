"""Whole cents, as Brazilians write them."""


def money(cents: int) -> str:
    reais, rest = divmod(cents, 100)
    return f"R$ {reais:_},{rest:02d}".replace("_", ".")
