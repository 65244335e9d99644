"""Where the planner model is. Both engines build their own client from the same endpoint."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from debt_assistant.settings import Settings
from service_commons.model import Endpoint, chat_client, find_endpoint
from service_commons.model import reconnecting as reconnecting

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from turnout.testing import ScriptedModel


class Model:
    """The configured model or, with none, a scripted stand-in that starts on loopback at first use.

    `system_prefix` is the operator's own text, which leads every persona's instructions.
    """

    def __init__(self, settings: Settings | None = None, system_prefix: str = "") -> None:
        self.system_prefix = system_prefix.strip()
        self._settings = settings or Settings.model_construct()
        self._scripted: ScriptedModel | None = None
        self._lock = threading.Lock()

    @property
    def label(self) -> str:
        return self._settings.assistant_model or "scripted (fixed replies, not a real model)"

    def endpoint(self) -> Endpoint:
        return find_endpoint(self._settings, self._start_scripted)

    @cached_property
    def client(self) -> "BaseChatModel":
        return chat_client(self.endpoint())

    def close(self) -> None:
        with self._lock:
            if self._scripted is not None:
                self._scripted.stop()

    def _start_scripted(self) -> str:
        from debt_assistant.sandbox.script import scripted_planner

        with self._lock:
            self._scripted = self._scripted or scripted_planner()
            return self._scripted.start().url
