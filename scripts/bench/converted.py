"""The manual's crew and the graph that it converts to, on the scripted model."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from unittest import mock

from scripts import short_path
from scripts.bench.measure import Row, interleaved, shown, timed
from turnout.testing import ScriptedModel

_MESSAGE = "Where is order 7?"


def converted_crew(folder: Path) -> Iterator[Row]:
    with (
        ScriptedModel(short_path.never_alike) as model,
        chdir(folder),
        mock.patch.dict(os.environ, short_path.QUIET, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="scripted"),
        mock.patch.object(sys, "path", [str(folder), *sys.path]),
    ):
        short_path.converted()
        build = importlib.import_module("shop.crew").build
        graph = importlib.import_module("shop.support").graph
        kept = build(_MESSAGE)
        times = interleaved(
            {
                "graph": timed(lambda: graph.invoke({"inputs": {"message": _MESSAGE}})),
                "crew": timed(lambda: build(_MESSAGE).kickoff()),
                "kickoff": timed(kept.kickoff),
            },
            rounds=40,
        )
    also = f"The crew's kickoff alone, with nothing to build: {shown(times['kickoff'])}"
    yield Row(
        "A converted crew of two tasks and a tool", times["graph"], "the crew", times["crew"], 0.35, also
    )
