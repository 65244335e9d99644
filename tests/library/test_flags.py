import os
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from tests.library.support import FLAG, KEY, chain, dispatcher, says, turn
from tests.waiting import eventually
from turnout import ConversationKey, Dispatcher, Route

MASTER, GROUP = "MIGRATE_TO_LANGGRAPH", "MIGRATE_DEBTOR_TO_LANGGRAPH"
KEYS = [ConversationKey("acme", "debt", f"s-{number}") for number in range(2000)]
GRAPH = chain(says())
BOTH = Dispatcher(lambda turn: "legacy", [Route("AUTH", GRAPH, group="DEBTOR"), Route("PLANS", GRAPH)])


def explain(flags, key=KEY):
    with mock.patch.dict(os.environ, flags):
        return BOTH.explain(key, "AUTH")


def inside(value, state="AUTH", mode="graph"):
    with mock.patch.dict(os.environ, {f"MIGRATE_{state}_TO_LANGGRAPH": value}):
        return {key for key in KEYS if BOTH.explain(key, state).mode == mode}


@pytest.mark.parametrize(
    ("values", "mode", "reason"),
    [
        (["", " ", '""', "false", "0", "No", " OFF ", "0%", "shadow:0%", "other=true"], "legacy", "flag_off"),
        (["true", "1", "YES", "'on'", ' "True" ', "100%", "100 %", "true\r"], "graph", "flag_on"),
        (["shadow", "Shadow : 100%", "acme=shadow,true"], "shadow", "shadow"),
        (["acme=true,10%", "acme:debt = ON", "*:debt=true", "acme:*=1", '"x=off, *=on"'], "graph", "flag_on"),
        (["ACME=true", "acme:other=true", "acme=false,acme=true", "acme=off,true"], "legacy", "flag_off"),
        (["flase", "25", "101%", "-5%", "shadow:", "=true", "a:b:c=on", "acme="], "legacy", "invalid_flag"),
        (["1,5%", "0,5%", "acme=1,5", "1 0%", "a=on,x=flase", "٢٥%", "a*=0,1"], "legacy", "invalid_flag"),
    ],
)  # fmt: skip
def test_every_value_form(values, mode, reason):
    for value in values:
        decision = explain({FLAG: value})
        assert (value, decision.mode, decision.reason) == (value, mode, reason)


def test_a_state_with_no_route_stays_on_legacy(monkeypatch):
    monkeypatch.setenv("MIGRATE_DONE_TO_LANGGRAPH", "true")
    assert BOTH.explain(KEY, "DONE").reason == "no_route"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({GROUP: "true"}, ("graph", "flag_on", GROUP)),
        ({GROUP: "true", FLAG: "false"}, ("legacy", "flag_off", FLAG)),
        ({GROUP: "shadow", FLAG: "true"}, ("shadow", "shadow", GROUP)),
        ({GROUP: "flase", FLAG: "true"}, ("legacy", "invalid_flag", GROUP)),
        ({MASTER: "false", FLAG: "true"}, ("legacy", "disabled", MASTER)),
        ({MASTER: "true"}, ("legacy", "flag_off", FLAG)),
        ({MASTER: "true", FLAG: "true"}, ("graph", "flag_on", FLAG)),
        ({MASTER: "flase", FLAG: "true"}, ("legacy", "invalid_flag", MASTER)),
    ],
)
def test_the_most_cautious_flag_decides(flags, expected):
    decision = explain(flags)
    assert (decision.mode, decision.reason, decision.flag) == expected


values = st.sampled_from(["true", "false", "shadow", "shadow:50%", "30%", "70%", "acme=on", "x=on,50%", "?"])


@given(values, values, st.sampled_from(KEYS))
def test_two_flags_give_the_more_cautious_of_their_modes(own, group, key):
    modes = [explain({FLAG: own}, key).mode, explain({GROUP: group}, key).mode]
    assert explain({FLAG: own, GROUP: group}, key).mode == min(modes, key=["legacy", "shadow", "graph"].index)


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]) | st.sampled_from("=,:%*")))
def test_text_with_no_word_for_on_never_reaches_a_graph(value):
    if not any(word in "".join(value.lower().split()) for word in ("true", "1", "yes", "on", "%")):
        assert explain({FLAG: value}).mode != "graph"


def test_shares_nest_and_are_independent_between_states():
    tenth, quarter, other = inside("10%"), inside("25%"), inside("25%", "PLANS")
    assert tenth < quarter
    assert 440 < len(quarter) < 560
    assert 90 < len(quarter & other) < 160
    assert inside("shadow:10%", mode="shadow") == tenth
    assert explain({FLAG: "10%"}, next(iter(tenth))).reason == "canary"


def test_a_share_is_the_same_in_another_process():
    code = "from tests.library.test_flags import inside; print(sorted(map(str, inside('5%'))))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == str(sorted(map(str, inside("5%"))))


def test_a_bad_value_is_logged_once_with_what_is_accepted(monkeypatch):
    monkeypatch.setenv(FLAG, "flase")
    app = dispatcher()
    with capture_logs() as logs:
        assert [app.dispatch(turn()).reason for _ in range(3)] == ["invalid_flag"] * 3
    (log,) = [log for log in logs if log["event"] == "flags.invalid"]
    assert log["flag"] == FLAG
    assert "shadow:10%" in log["accepted"]


@pytest.mark.parametrize(
    ("flags", "summary", "holding"),
    [
        ({}, "legacy", []),
        ({FLAG: "true"}, "graph", []),
        ({FLAG: "true", GROUP: "25%"}, "25%", [GROUP]),
        ({FLAG: "shadow", GROUP: "10%"}, "shadow:10%", [FLAG, GROUP]),
        ({FLAG: "acme=true,10%"}, "by tenant", []),
        ({FLAG: "true", MASTER: "off"}, "legacy", [MASTER]),
    ],
)
def test_standing_names_what_holds_a_state_back(flags, summary, holding):
    with mock.patch.dict(os.environ, flags):
        standing = BOTH.standing("AUTH")
    assert (standing.summary, [opinion.flag for opinion in standing.held_back_by]) == (summary, holding)


@pytest.fixture
def flags_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNOUT_FLAGS_FILE", str(tmp_path / "flags.env"))
    return tmp_path / "flags.env"


@pytest.mark.parametrize(
    "text", [f"{FLAG}=true", f'\ufeff{FLAG}="true"\r\n', f"# on\nexport {FLAG} = true # since Monday\n\n"]
)
def test_the_file_is_read_at_construction_however_it_was_saved(flags_file, text):
    flags_file.write_bytes(text.encode())
    with dispatcher() as app:
        decision = app.explain(KEY, "AUTH")
    assert (decision.mode, decision.source) == ("graph", "file")


@pytest.mark.usefixtures("flag_on")
@pytest.mark.parametrize(
    "line",
    [
        f'{FLAG}="false',
        f"{FLAG}: false",
        FLAG,
        f"$env:{FLAG}=false",
        f"#\n\ufeff{FLAG}=0",
        f"{FLAG}=0\n{FLAG}=1",
        "\0".join(f"{FLAG}=0"),
    ],
)
def test_a_rollback_that_was_mistyped_in_the_file_still_holds(flags_file, line):
    flags_file.write_text(line + "\n")
    with dispatcher() as app:
        assert app.explain(KEY, "AUTH").reason == "invalid_flag"


def test_a_comment_in_another_encoding_does_not_hide_the_flags(flags_file):
    flags_file.write_bytes(f"# reversão\n{FLAG}=true".encode("cp1252"))
    with dispatcher() as app:
        assert app.explain(KEY, "AUTH").mode == "graph"


@pytest.mark.usefixtures("flag_on")
def test_the_file_is_watched_and_keeps_its_last_values_when_it_goes(flags_file):
    with dispatcher() as app:
        assert app.dispatch(turn()).engine == "legacy"  # never answered: false
        flags_file.write_text("")
        eventually(lambda: app.dispatch(turn()).engine == "graph")
        flags_file.write_text(f"{FLAG}=shadow")
        eventually(lambda: app.explain(KEY, "AUTH").mode == "shadow")
        with capture_logs() as logs:
            flags_file.unlink()
            eventually(lambda: any(log["event"] == "flags.source_failed" for log in logs))
        assert app.explain(KEY, "AUTH").mode == "shadow"


def test_a_forked_worker_still_watches_the_file(flags_file):
    flags_file.write_text(f"{FLAG}=true")
    code = f"""
import os, pathlib
from tests.library.support import *
from tests.waiting import eventually
app = dispatcher()
if os.fork() == 0:
    pathlib.Path({str(flags_file)!r}).write_text("{FLAG}=false")
    print(eventually(lambda: app.explain(KEY, "AUTH").mode == "legacy"))
else:
    os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"


def ignored(logs):
    return {log["setting"]: log["advice"] for log in logs if log["event"] == "flags.ignored"}


@pytest.mark.parametrize(
    "name",
    [
        "MIGRATE_AUHT_TO_LANGGRAPH",
        "MIGRATE_AUTH_TO_LANGRAPH",
        "MIGARTE_AUTH_TO_LANGGRAPH",
        "MIGRATE_AUTH",
        FLAG.lower(),
    ],
)
def test_a_misspelt_name_is_logged_once_with_the_right_one_and_no_value(monkeypatch, name):
    monkeypatch.setenv(name, "hunter2")
    with capture_logs() as logs:
        for app in (dispatcher(), dispatcher()):
            app.dispatch(turn())
    [warning] = [log for log in logs if log["event"] == "flags.ignored"]
    assert warning["setting"] == name
    assert f"Did you mean {FLAG}?" in warning["advice"]
    assert "hunter2" not in str(logs)


def test_an_empty_name_and_the_flag_of_a_dispatcher_built_later_are_not_logged(monkeypatch):
    monkeypatch.setenv("MIGRATE_REFUND_TO_LANGGRAPH", "true")
    monkeypatch.setenv("MIGRATE_SOON_TO_LANGGRAPH", "")
    with capture_logs() as logs:
        first = dispatcher()
        with dispatcher(route={"group": "REFUND"}):
            first.dispatch(turn())
    assert ignored(logs) == {}


def test_what_has_no_effect_in_the_file_is_logged_as_it_appears(flags_file):
    flags_file.write_text(f"{FLAG}=true\nDEBUG=1\n\n# roll back\n\nfalse\n")
    with capture_logs() as logs, dispatcher() as app:
        assert list(ignored(logs)) == ["line 6"]
        assert app.dispatch(turn()).engine == "graph"
        flags_file.write_text("MIGRATE_AUHT_TO_LANGGRAPH=false\r\nauth=false\r\nroll it back\r\n")
        eventually(lambda: len(ignored(logs)) == 4)
    assert set(ignored(logs)) == {"line 6", "MIGRATE_AUHT_TO_LANGGRAPH", "AUTH", "line 3"}
