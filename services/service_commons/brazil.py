"""How Brazilians write numbers and phones."""

_SMALL = (
    "zero um dois tres quatro cinco seis sete oito nove dez "
    "onze doze treze quatorze quinze dezesseis dezessete dezoito dezenove"
)
_TENS = "vinte trinta quarenta cinquenta sessenta setenta oitenta noventa"
_HUNDREDS = "cem duzentos trezentos quatrocentos quinhentos seiscentos setecentos oitocentos novecentos"
NUMBER_WORDS = {
    **{word: n for n, word in enumerate(_SMALL.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: 100 * n for n, word in enumerate(_HUNDREDS.split(), 1)},
    "uma": 1,
    "duas": 2,
    "catorze": 14,
    "cento": 100,
    "mil": 1000,
}
_NO_PHONE_MARKS = str.maketrans("", "", "+(). -")


def normal_phone(text: str) -> str | None:
    """A Brazilian number as 55, area code and number, with a mobile's ninth digit restored."""
    digits = text.translate(_NO_PHONE_MARKS).lstrip("0")
    if not (digits.isascii() and digits.isdigit()):
        return None
    if len(digits) in (12, 13):  # At other lengths a leading 55 is an area code.
        digits = digits.removeprefix("55")
    elif text.lstrip().startswith("+"):
        return None
    if len(digits) == 10 and digits[2] in "6789":
        digits = f"{digits[:2]}9{digits[2:]}"
    return f"55{digits}" if len(digits) in (10, 11) else None
