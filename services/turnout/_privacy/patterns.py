"""Personal data and secrets that free text gives away by their shape.

Each repetition is bounded, or can only start where its run of characters starts, so a scan takes linear time.
"""

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import NamedTuple

from turnout._privacy.checksums import is_card, is_cnpj, is_cpf

KINDS = frozenset({"card", "cnpj", "code", "cpf", "email", "phone", "pix", "secret"})
READABLE = "readable"

EMAIL = r"(?<![\w.%+-])(?:[\w.%+-]{1,20}+')?[\w.%+-]++@[\w-]++(?:\.[\w-]++)++"
PIX = r"000201\d{4,20}br\.gov\.bcb\.pix(?:(?>.{0,200}?5802BR).{0,300}?6304[0-9a-f]{4}(?![0-9a-z])|\S*)"
UUID = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
KEY_PREFIX = r"\$?aact_|sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|xox[a-z]-|whsec_|(?-i:AKIA|AIza)"

_IS = r"""["']?[ ]{0,3}[:=][ ]{0,3}"""
_SECRET_LABEL = r"(?:password|passwd|senha|secret|token|api[_ -]?key)"
_CODE_LABEL = r"(?<![a-z])(?:c[oó]d(?:igo)?|code|otp|pin|token|senha)"
_CPF = r"(?<!\d)\d{3}[ .-]{0,2}\d{3}[ .-]{0,2}\d{3}[ ./-]{0,3}\d\d(?!\d)"
_LOOKALIKES = str.maketrans("\u00a0\u2009\u202f\u2010\u2011\u2012\u2013\u2014\u2212", "   ------")


class Finding(NamedTuple):
    """`text[start:end]` is personal data or a secret of this kind."""

    kind: str
    start: int
    end: int


class _Rule(NamedTuple):
    kind: str
    pattern: str
    """Its group `value`, if it has one, is the sensitive part."""
    check: Callable[[str], bool] | None = None


# The first rule to claim a stretch of text keeps it. `re` compiles each on first use.
_RULES = (
    _Rule("pix", PIX),
    _Rule("secret", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<value>(?:[^-\x00]|-(?!----))++)"),
    _Rule("secret", r"://[^\s/:@]{0,128}+:(?P<value>[^\s/]{1,256})@"),
    _Rule("secret", rf"""(?:\bbearer|authorization{_IS}["']?basic) {{1,3}}(?P<value>[\w.~+/=$-]{{6,}})"""),
    _Rule("secret", r"(?<![\w-])eyJ[\w-]++\.[\w-]++\.[\w-]*"),
    _Rule("secret", r"(?<![\w$])\$?aact_[\w=+/:-]+"),
    _Rule("secret", rf"(?<![\w-])(?:{KEY_PREFIX})[\w-]{{6,}}"),
    _Rule("email", EMAIL),
    _Rule("email", r"(?<![\w.+-])[\w.+-]++%40[\w-]++(?:\.[\w-]++)++"),
    _Rule(READABLE, UUID),
    _Rule(READABLE, r"\b(?=\d*+[a-f])[0-9a-f]{24,}+\b"),
    _Rule(READABLE, r"(?:\$|€|\bBRL|\bUSD) ?-?\d{1,9}(?:[. ,]\d{3}){0,3}(?:[.,]\d\d?)?(?!\d)"),
    _Rule(READABLE, rf"""(?:amount|cents|centavos|valor|total|price|balance|saldo){_IS}["']?\d{{1,9}}\b"""),
    _Rule("cnpj", r"(?<!\d)\w\w\.\w{3}\.\w{3}/\w{4}-\d\d(?!\d)"),
    _Rule("cnpj", r"(?<!\d)\d\d[ .]?\d{3}[ .]?\d{3}[ ./-]{0,3}\d{4}[ .-]{0,3}\d\d(?!\d)", is_cnpj),
    _Rule(
        "cnpj", r"\b(?:\w{12}-?|(?-i:[\dA-Z]{2}(?:[ .]?[\dA-Z]{3}){2}[ /]?[\dA-Z]{4})[ -]?)\d\d\b", is_cnpj
    ),
    _Rule(
        "card", r"(?<!\d)(?:\d{15,19}|\d{4}[ .-]\d{6}[ .-]\d{5}|\d{4}(?:[ .-]\d{4}){3} \d{3})(?!\d)", is_card
    ),
    _Rule("card", r"(?<!\d)[2-6]\d{3}([ .-]?)\d{4}\1\d{4}\1\d{4}(?!\d)"),
    _Rule("cpf", r"(?<!\d)\d{3}\.\d{3}\.\d{3}[.-]\d\d(?!\d)"),
    _Rule("cpf", rf"(?<!\+){_CPF}", is_cpf),
    _Rule(READABLE, r"(?<![\d.-])(?:\d{4}-\d\d-\d\d|\d\d?([/.-])\d\d?\1(?:19|20)\d\d)(?!\d)"),
    _Rule(READABLE, r"(?<![\d.,])\d{1,9}(?:\.\d{3}){0,3}(?:,\d\d(?!\d)| ?(?:reais|centavos|cents)\b)"),
    _Rule(
        "phone",
        r"(?<!\d)(?<!\d\.)(?:(?:\+ ?)?55[ .-]?)?(?:\(0?\d\d\)|0?[1-9]{2})[ .-]{0,3}"
        r"(?:9[ .-]?\d{4}|[2-9]\d{3})[ .-]{0,3}\d{4}(?!\d)",
    ),
    _Rule("phone", r"(?<!\w)\+[1-9](?:[ ().-]{0,2}\d){9,13}(?!\d)|\(\d{3}\) ?\d{3}-\d{4}\b"),
    _Rule("phone", r"(?<![\w.-])(?:9[ .]?\d{4}[ .-]?|(?!20\d\d-20)[2-9]\d{3}-)\d{4}(?![\w-])"),
    # A mistyped document is still nearly somebody's.
    _Rule("cpf", r"\b(?<!\d\.)(?:\d{9}-?\d\d|\d{3} \d{3} \d{3}[ -]\d\d)\b"),
    _Rule("cnpj", r"\b(?<!\d\.)\d{14}\b"),
    _Rule(
        "code", rf"""{_CODE_LABEL}(?:[ :="'.-]|é|eh?|is){{0,6}}(?P<value>\d{{3}}[ .-]\d{{3}}|\d{{4,8}})\b"""
    ),
    _Rule("secret", rf"""{_SECRET_LABEL}{_IS}(["'])(?P<value>(?!\[\w+\])(?:(?!\1)[^\n\x00]){{1,256}})\1"""),
    _Rule("secret", rf"""{_SECRET_LABEL}{_IS}["']?(?P<value>(?!\[\w+\])[^\s&"',;\x00]+)"""),
    _Rule("secret", r"(?:senha|password) (?:é|eh?|is) (?P<value>(?=\S{0,64}\d)[^\s,\x00]+)"),
    _Rule(
        "code",
        r"(?:(?<![\w#])|(?<=\\[nrt]))(?<!\w[-/])(?<!\d[.,])"
        r"(?:\d{3}(?: - |[ -])?\d{3}|\d\d \d\d \d\d|\d(?:[ -]\d){5})"
        r"(?!\w|[.-]\d|,\d\d?\b)",
    ),
)


_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def compact(text: str) -> str:
    """One spelling for all the ways to type a value: upper case, with no accents or separators."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))).upper()


def clean(text: str) -> str:
    """Replace what a database or an encoder would refuse: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


def scan(text: str, kinds: Collection[str] = KINDS) -> list[Finding]:
    """The findings of these kinds and the stretches that stay READABLE, in order and never overlapping."""
    rest = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), clean(text).translate(_LOOKALIKES))
    findings: list[Finding] = []
    for rule in _RULES:
        if rule.kind == READABLE or rule.kind in kinds:
            found = _apply(rule, rest)
            findings += found
            rest = splice(rest, found, lambda _, part: "\x00" * len(part))
    return sorted(findings, key=lambda finding: finding.start)


def splice(text: str, findings: list[Finding], replace: Callable[[str, str], str]) -> str:
    """Put `replace(kind, part)` in the place of each finding. They are in order and do not overlap."""
    parts, done = [], 0
    for kind, start, end in findings:
        parts += [text[done:start], replace(kind, text[start:end])]
        done = end
    return "".join([*parts, text[done:]])


def _apply(rule: _Rule, text: str) -> list[Finding]:
    pattern = re.compile(rule.pattern, re.IGNORECASE)
    group = pattern.groupindex.get("value", 0)
    found, position = [], 0
    while match := pattern.search(text, position):
        if "\x00" not in match[group] and (rule.check is None or rule.check(compact(match[group]))):
            found.append(Finding(rule.kind, *match.span(group)))
            position = match.end()
        else:
            # After a wrong check digit, the real number may start inside this match.
            position = match.start() + 1 if rule.check else match.end()
    return found
