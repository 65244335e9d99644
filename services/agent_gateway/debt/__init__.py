"""All that the gateway knows of the debt assistant."""

from agent_gateway.debt.agent import build

__all__ = ["build"]
