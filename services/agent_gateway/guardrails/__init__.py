"""Checks on what a customer sends and on what an agent replies."""

from agent_gateway.guardrails.checks import CODES, STAGES, Checked, Guardrails

__all__ = ["CODES", "STAGES", "Checked", "Guardrails"]
