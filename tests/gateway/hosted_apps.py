"""Plain dispatchers for a gateway under test to host."""

import atexit
import json
import os
import threading
from pathlib import Path

from tests.gateway.running import CROWD
from tests.waiting import eventually
from turnout import Dispatcher

_crowd = threading.Barrier(CROWD)


def _legacy(turn):
    if turn.user_input == "quebre":
        raise RuntimeError(turn.user_input)
    if turn.user_input == "todos":
        _crowd.wait(90)
    if turn.user_input == "espere":
        Path(f"began-{os.getpid()}").touch()
        Path(f"turn-{turn.key.session_id}").touch()
        atexit.register(Path(f"ended-{os.getpid()}").touch)
        eventually(Path("go").exists)
    files = [[file["filename"], file["content"].decode()] for file in turn.attachments]
    return json.dumps({"text": turn.user_input, "context": turn.context, "files": files, **turn.metadata})


echo = Dispatcher(_legacy, name="echo")
