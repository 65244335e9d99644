"""All that the gateway knows of the debt assistant."""

from agent_gateway.debt.agent import DebtAgent, build

__all__ = ["DebtAgent", "build"]
