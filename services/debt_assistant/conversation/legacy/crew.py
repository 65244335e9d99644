"""The CrewAI crew that reads a message."""

import atexit
import logging
import os
import shutil
import tempfile
import threading
from functools import cache, lru_cache
from typing import Any

from debt_assistant.conversation.planner import NEGOTIATOR, Persona
from debt_assistant.model import Model
from service_commons.model import Endpoint

_OFFLINE = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "CREWAI_TESTING": "true",  # Older releases trace a first run without it.
}
_importing = threading.Lock()
_log = logging.getLogger(__name__)


def plan_reply(model: Model, prompt: str, persona: Persona = NEGOTIATOR) -> str:
    """Run a crew of its own for this turn, since a shared one is not thread-safe."""
    with _importing:
        crewai, llm = _import_crewai(), _llm(model.endpoint())
    agent = crewai.Agent(
        role=persona.role,
        goal=persona.goal,
        backstory=persona.system_prompt(model),
        llm=llm,
        max_iter=2,
        max_retry_limit=0,
    )
    task = crewai.Task(description=prompt, expected_output=persona.output, agent=agent)
    crew = crewai.Crew(agents=[agent], tasks=[task], tracing=False)
    crew._task_output_handler = _NoTaskLog()
    # No `inputs`: CrewAI would substitute them into one another, the customer's text included.
    return str(crew.kickoff().raw)


@lru_cache(maxsize=8)
def _llm(endpoint: Endpoint) -> Any:
    """Shared, since each holds two TLS contexts and a socket that only a full collection frees."""
    return _import_crewai().LLM(
        model=endpoint.name,
        provider=endpoint.provider,
        base_url=endpoint.url,
        api_key=endpoint.key,
        timeout=endpoint.timeout,
        max_retries=0,
        **({"max_tokens": endpoint.max_tokens} if endpoint.max_tokens else {}),
    )


class _NoTaskLog:
    """Replaces the SQLite file in which CrewAI keeps each task's text. It has no setting for that."""

    def reset(self) -> None:
        """There is nothing to clear."""

    def update(self, *_: object) -> None:
        """Keep nothing."""


@cache
def _import_crewai() -> Any:
    """Import CrewAI so that it neither phones home, writes in the user's folders nor loads a `.env`."""
    storage = tempfile.mkdtemp(prefix="debt-crewai-")
    atexit.register(shutil.rmtree, storage, ignore_errors=True)
    os.environ.update(_OFFLINE, CREWAI_STORAGE_DIR=storage)
    # Its load_dotenv() could set a MIGRATE_* flag behind the operator's back.
    before = os.environ.get("PYTHON_DOTENV_DISABLED")
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    try:
        import crewai
    except ImportError:
        _log.error('Legacy needs CrewAI to read a message: pip install "turnout[crewai]"')
        raise
    finally:
        if before is None:
            del os.environ["PYTHON_DOTENV_DISABLED"]
        else:
            os.environ["PYTHON_DOTENV_DISABLED"] = before
    # It warns that it estimates token counts, and an unlisted model's context window. Our prompts are short.
    for chatty in ("crewai.llms.base_llm", "crewai.llms.context_window"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    return crewai
