"""The README's opening, as `make demo` plays it."""

import re
import sys

import pytest

from scripts import short_path

pytestmark = [pytest.mark.extras]


def test_a_crew_is_converted_shadowed_promoted_and_run_without_crewai(tmp_path):
    try:
        lines = list(short_path.play(tmp_path))
    finally:
        for name in [name for name in sys.modules if name.split(".")[0] == "shop"]:
            del sys.modules[name]

    assert [line.split()[0] for line in lines] == ["convert", "shadow", "promote", "finish"]
    assert re.search(r"identical in \d+ runs", lines[0])[0] in (short_path.ROOT / "README.md").read_text(
        "utf-8"
    )
