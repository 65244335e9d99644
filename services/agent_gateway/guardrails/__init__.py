"""Checks on what a customer sends and on what an agent replies."""

from agent_gateway.guardrails.checks import STAGES, Checked, Guardrails

__all__ = ["STAGES", "Checked", "Guardrails"]
