"""The manual's crew and the graph that it converts to, on the scripted model."""

import importlib
from collections.abc import Iterator
from pathlib import Path

from scripts import short_path
from scripts.bench.measure import Row, interleaved, shown, timed

_MESSAGE = "Where is order 7?"


def converted_crew(folder: Path) -> Iterator[Row]:
    with short_path.project(folder):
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
    also = f"A crew that is built for each turn, as the graph's is: {shown(times['crew'])}"
    what = "A converted crew of two tasks and a tool"
    yield Row(what, times["graph"], "the crew's kickoff", times["kickoff"], 0.35, also)
