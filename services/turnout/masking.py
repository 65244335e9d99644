"""Hide personal data and secrets, and keep amounts, dates and ids readable."""

from turnout._privacy.masking import find, mask, mask_text
from turnout._privacy.patterns import KINDS, Finding
from turnout._privacy.stand_ins import StandIns

__all__ = ["KINDS", "Finding", "StandIns", "find", "mask", "mask_text"]
