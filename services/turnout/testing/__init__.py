"""Help for testing an application that uses turnout."""

from turnout.testing._chat import Chat
from turnout.testing._golden import assert_golden, golden_cases
from turnout.testing._model import ModelError, ModelRequest, ScriptedModel, ToolCall

__all__ = ["Chat", "ModelError", "ModelRequest", "ScriptedModel", "ToolCall", "assert_golden", "golden_cases"]
