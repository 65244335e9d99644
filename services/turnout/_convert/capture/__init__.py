"""Learns the wording and the habits of the installed CrewAI, from small crews whose texts are markers."""

from turnout._convert.capture.writing import TRAINING, capture

__all__ = ["TRAINING", "capture"]
