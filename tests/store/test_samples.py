"""The sample of shadow runs and the unmarked writes, as the store keeps them."""

import json
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from urllib.request import urlopen

import pytest

from tests.intercept.conftest import in_shadow, provider
from tests.library.support import KEY, says, turn
from tests.store.support import dump
from tests.store.test_effects import age, report, run
from turnout import ConversationKey, ShadowEvent
from turnout._store import samples, schema
from turnout._store.database import migrate, open_database
from turnout._store.ledger import Ledger
from turnout._store.store import Store

__all__ = ["in_shadow", "provider"]

OTHER = ConversationKey("acme", "debt", "s-2")
CPF = "529.982.247-25"


@pytest.fixture
def talk(worker, provider, in_shadow):
    """Shadows a turn for each key. The graph rewords the reply, and both engines post a lead, unmarked."""

    def post_lead(reply):
        urlopen(f"{provider.url}/leads", data=b"").close()
        return reply

    def play(*keys):
        app = worker(
            lambda _: {"outcome": post_lead(f"Found {CPF}.")},
            legacy=lambda _: post_lead(f"I found {CPF}."),
            route={"compare": "meaning", "baseline": 1},
            intercept=True,
        )
        for key in keys:
            app.dispatch(turn(key=key))
            app.flush()

    return play


def fill_at_0002(url, folder):
    folder.mkdir()
    for released in Path(schema.__file__).with_name("versions").glob("000[12]_*.py"):
        shutil.copy(released, folder)
    engine, now = open_database(url), time.time()
    migrate(engine, folder, "turnout_version")
    difference = {"path": "next_state", "legacy": "A", "graph": "B", "ignored": False}
    with engine.begin() as db:
        db.exec_driver_sql(
            "INSERT INTO turnout_hours (dispatcher, hour, state, engine, reason, measure, total) "
            f"VALUES ('default', {int(now // 3600)}, 'AUTH', 'shadow', 'differ', 'turns', 1)"
        )
        db.exec_driver_sql(
            "INSERT INTO turnout_comparisons (dispatcher, conversation, state, match, differences, at) "
            f"VALUES ('default', 'c', 'AUTH', false, '{json.dumps([difference])}', {now})"
        )
        db.exec_driver_sql(
            "INSERT INTO turnout_visits "
            "(conversation, dispatcher, state, epoch, share, on_graph, failed, handoff, slow, scored, at) "
            f"VALUES ('c', 'default', 'AUTH', 0, 1, true, true, false, false, false, {now})"
        )
    engine.dispose()


def test_a_store_filled_at_the_second_revision_keeps_its_rows_and_takes_new_ones(store_url, tmp_path, talk):
    fill_at_0002(store_url, tmp_path / "released")
    talk(KEY, OTHER)
    found = report(store_url, "diffs")
    assert [group["path"] for group in found["groups"]] == ["next_state"]
    (sample,) = found["samples"]
    assert (sample["runs"], sample["sampled"], sample["baseline_plays"]) == (3, 2, 2)
    assert sample["wording"]["examples"] == [{"legacy": "I found [cpf].", "graph": "Found [cpf]."}]
    assert CPF not in dump(store_url)
    (write,) = report(store_url, "effects", "--unmarked")["unmarked"]
    assert (write["state"], write["turns"], write["place"].endswith("/leads")) == ("AUTH", 2, True)
    assert "test_samples.py:" in write["source"]


def test_forget_and_prune_reach_them(store_url, talk):
    talk(KEY)
    erased = report(store_url, "forget", KEY)["rows"]
    assert (erased["samples"], erased["unmarked"]) == (2, 1)
    talk(KEY, OTHER)
    erased = report(store_url, "forget", KEY)["rows"]
    assert (erased["samples"], erased["unmarked"]) == (2, 0)  # two conversations wrote there
    age(store_url, 31 * 86_400, schema.samples.c.at, schema.unmarked.c.at)
    deleted = report(store_url, "prune")["deleted"]
    assert (deleted["samples"], deleted["unmarked"]) == (2, 1)
    assert dump(store_url, "turnout_samples", "turnout_unmarked") == "[]"
    assert "No unmarked write" in run(store_url, "effects", "--unmarked").stdout
    assert run(store_url, "effects", "--unmarked", "--performed").exit_code == 2


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
def test_a_long_reply_is_kept_around_the_place_where_it_parts(worker, store_url, in_shadow):
    start = "Our terms follow. " * 1000
    app = worker(says(f"{start}No."), legacy=lambda _: f"{start}Yes.", route={"compare": "meaning"})
    app.dispatch(turn())
    app.flush()
    ((example,),) = (each["wording"]["examples"] for each in report(store_url, "diffs")["samples"])
    assert (example["legacy"][-4:], example["graph"][-3:]) == ("Yes.", "No.")
    assert len(example["legacy"]) <= 8_000


def test_trimming_bounds_the_sample_and_changes_none_that_starts_on_an_hour(store_url, monkeypatch):
    monkeypatch.setattr(samples, "SIZE", 20)
    monkeypatch.setattr(samples, "_dice", Random(1))
    now = datetime.now(UTC)
    starts = [((now.timestamp() // 3600) - hours) * 3600 for hours in range(4)]

    def write(count):
        with closing(Ledger(store, "default")) as ledger:
            for number in range(count):
                ledger(ShadowEvent(KEY, "AUTH", now - timedelta(hours=number % 4), match=True))

    def read(start, size):
        return samples.read_sample(store, "default", "AUTH", "graph", start, start + 86_400, size)

    with closing(Store(store_url)) as store:
        with monkeypatch.context() as untrimmed:
            untrimmed.setattr(samples.Trimmer, "trim", lambda _: None)
            write(400)
        before = [read(start, 20) for start in starts]
        trimmer = samples.Trimmer(store, "default")
        trimmer.note([{"state": "AUTH", "side": "graph"}])
        trimmer.trim()
        assert [read(start, 20) for start in starts] == before
        assert len(read(starts[-1], 1000)) < 60
        write(400)
        assert len(read(starts[-1], 1000)) < 60
