"""`turnout.release`, on a live worker."""

import pytest

from tests.release.test_gate import CASES, build
from turnout import ConfigError, ConversationKey, Turn
from turnout.release import Release, run_golden


@pytest.fixture
def release(tmp_path, monkeypatch):
    (tmp_path / "golden").mkdir()
    (tmp_path / "golden" / "cases.yaml").write_text(CASES)
    config, url = tmp_path / "turnout.toml", f"sqlite:///{tmp_path / 'store.db'}"
    config.write_text(f'app = "{__name__}:dispatcher"\ngolden = "golden"\n')
    monkeypatch.syspath_prepend(tmp_path)
    with build(store=url) as worker:
        worker.dispatch(Turn(ConversationKey("t", "a", "s"), "AUTH", "oi"))
        worker.flush()
        monkeypatch.setitem(globals(), "dispatcher", worker)
        golden = run_golden(config)
        yield lambda **tables: Release(worker, url, by="ana", config=config, tables=tables, golden=golden)


def test_a_gate_holds_until_a_drill_has_passed(release):
    assert release().gate(1).result == "hold"
    assert release().set("AUTH", "true").succeeded
    assert release().drill("AUTH").passed
    assert release().gate(1).result == "pass"


def test_a_table_replaces_that_of_the_file(release):
    step = release(promote={"ladder": ["true"]}).promote("AUTH")
    assert (step.result, step.current, step.target) == ("pass", "legacy", "true")


def test_a_misspelt_table_is_refused(release):
    with pytest.raises(ConfigError, match='Did you mean "gate"'):
        release(gates={})
