"""Agents and tasks as plain data, and the loop that plays them on LangChain's models and tools."""

from .definitions import Agent, Crew, Process, Task, configured, once, staff
from .models import LLM
from .results import AgentFinish, AgentOutput, CrewOutput, TaskOutput
from .run import Run

__all__ = [
    "LLM",
    "Agent",
    "AgentFinish",
    "AgentOutput",
    "Crew",
    "CrewOutput",
    "Process",
    "Run",
    "Task",
    "TaskOutput",
    "configured",
    "once",
    "staff",
]
