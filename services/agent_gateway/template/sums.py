"""How the scripted model reads arithmetic. It only orders the operations: the calculator does each."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress

from service_commons.brazil import NUMBER_WORDS

_VALUES = {**NUMBER_WORDS, "milhao": 10**6, "milhoes": 10**6}
_WORD = rf"\b(?:{'|'.join(_VALUES)})\b"
_SIGNS = {
    r"\bmais\b|\bsomado (?:a|com)\b": "+",
    r"\bmenos\b|−": "-",
    r"\bvezes\b|\bmultiplicado por\b|×|(?<![a-z])x(?![a-z])": "*",
    r"\bdividido (?:por|em)\b|÷": "/",
    r"r\$|\breais\b|\b[a-z]+-\d+|\d+/\d+/\d+": " ",  # money signs, ids and dates
    r"\b(?:som[ae]r?)(?: de)? ([\d.,]+) (?:e|com) (?=\d)": r"\1+",
    r"\bmultipli(?:que|car?) ([\d.,]+) por (?=\d)": r"\1*",
    r"\bdivid(?:a|e|ir) ([\d.,]+) por (?=\d)": r"\1/",
    r"\bsubtra(?:ia|ir) ([\d.,]+) de ([\d.,]*\d)": r"\2-\1",
}
_NUMBER = r"\d+(?:[.,]\d+)*"
_OPERATIONS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"}


def read_sum(folded: str) -> ast.expr | None:
    """The longest expression in a message, with its numbers as strings so that no digit is lost."""
    text = re.sub(rf"(?:\d+ (?=mil))?{_WORD}(?: (?:e )?{_WORD})*", _in_digits, folded)
    for pattern, sign in _SIGNS.items():
        text = re.sub(pattern, sign, text)
    for run in sorted(re.findall(rf"(?:{_NUMBER}|[-+*/() ])+", text), key=len, reverse=True):
        with suppress(SyntaxError, RecursionError):
            tree = ast.parse(re.sub(_NUMBER, _quoted, run).strip(), mode="eval").body
            kinds = {type(node) for node in ast.walk(tree)}
            simple = {ast.BinOp, ast.UnaryOp, ast.USub, ast.Constant, *_OPERATIONS}
            if ast.BinOp in kinds and kinds <= simple and not re.search(r"\d +\d", run):
                return tree
    return None


def work_out(node: ast.expr, calculate: Callable[[str, str, str], str]) -> str:
    if isinstance(node, ast.BinOp):
        left, right = work_out(node.left, calculate), work_out(node.right, calculate)
        return calculate(_OPERATIONS[type(node.op)], left, right)
    if isinstance(node, ast.UnaryOp):
        return f"-{work_out(node.operand, calculate)}".removeprefix("--")
    return str(ast.literal_eval(node))


def _in_digits(match: re.Match[str]) -> str:
    total = group = 0
    for word in match[0].split():
        value = int(word) if word.isdigit() else _VALUES.get(word, 0)
        if word.startswith("mil"):
            total, group = total + (group or 1) * value, 0
        else:
            group += value
    return str(total + group)


def _quoted(match: re.Match[str]) -> str:
    """As Brazilians write them: 1.000 is a thousand, and both 2,5 and 2.5 are two and a half."""
    grouped = re.fullmatch(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?", match[0])
    return repr((match[0].replace(".", "") if grouped else match[0]).replace(",", "."))
