"""Digests and check digits. The checks take upper-case ASCII with no separators."""

import hashlib
import re


def sha256(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def is_cpf(number: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{11}", number)) and _passes_mod_11(number, weights=10)


def is_cnpj(number: str) -> bool:
    return bool(re.fullmatch(r"[0-9A-Z]{12}[0-9]{2}", number)) and _passes_mod_11(number, weights=8)


def is_card(number: str) -> bool:
    if not re.fullmatch(r"[2-6][0-9]{14,18}", number):
        return False
    products = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return sum(sum(divmod(product, 10)) for product in products) % 10 == 0


def _passes_mod_11(number: str, weights: int) -> bool:
    """Weights rise from 2, right to left, and start over after `weights` places."""
    for end in (-2, -1):
        total = sum((ord(char) - 48) * (2 + at % weights) for at, char in enumerate(reversed(number[:end])))
        if int(number[end]) != total * 10 % 11 % 10:
            return False
    return len(set(number)) > 1
