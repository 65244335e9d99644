import json
import re
import secrets
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest
import yaml
from typer.testing import CliRunner

from tests.library.support import FLAG, chain, says, turn
from tests.store.support import dump
from tests.store.test_effects import report, run
from turnout import ConversationKey, Dispatcher, Route, effect, query
from turnout._cli.app import app as cli

CPF, PHONE, SESSION = "529.982.247-25", "+5581987650001", "wa-7f3k9q2m"
sent = []


@dataclass
class Customer:
    name: str
    birth_date: date
    phone: str


@query
def now() -> datetime:
    return datetime.now(UTC)


@query
def new_otp() -> str:
    return str(100_000 + secrets.randbelow(900_000))


@query
def find_customer(cpf: str) -> Customer:
    return Customer("Marivalda Quintanilha", date(1984, 7, 19), PHONE)


@query
def surcharge() -> int:
    return 1


@effect
def send_otp(phone: str, code: str) -> None:
    sent.append(code)


@effect
def open_ticket(session: str) -> str:
    raise TimeoutError(f"no ticket for {CPF}")


def verify(turn, extra=0):
    context, text = {**turn.context, "steps": turn.context.get("steps", 0) + 1 + extra}, turn.user_input
    if cpf := re.search(r"\d{3}\.\d{3}\.\d{3}-\d\d", text):
        customer, code = find_customer(cpf[0]), new_otp()
        send_otp(customer.phone, code)
        context.update(otp=code, expires_at=(now() + timedelta(minutes=5)).isoformat())
        return {"message": f"Oi, {customer.name}", "context": context}
    if text == context["otp"] and now().isoformat() < context["expires_at"]:
        return {"message": "ok", "next_state": "DONE", "context": context}
    try:
        ticket = open_ticket(turn.key.session_id)
    except Exception:  # noqa: BLE001
        ticket = None
    return {"message": f"errado {ticket}", "handoff": True, "context": context}


@pytest.fixture
def golden(tmp_path, monkeypatch, mocker):
    """Runs `turnout golden` on a dispatcher, and gives the cases that passed and those that failed."""
    mocker.patch.dict("os.environ")
    monkeypatch.setattr(sys, "path", list(sys.path))
    config = tmp_path / "turnout.toml"
    config.write_text('app = "shadowed:dispatcher"\ndeps = "shadowed:deps"\ngolden = "cases"\n')

    def golden(dispatcher, deps=lambda turn: None):
        monkeypatch.setitem(sys.modules, "shadowed", SimpleNamespace(dispatcher=dispatcher, deps=deps))
        result = CliRunner().invoke(cli, ["golden", "--config", str(config)], catch_exceptions=False)
        return tuple(map(int, re.search(r"(\d+) passed, (\d+) failed", result.output).groups()))

    return golden


def exported(folder):
    return "".join(path.read_text("utf-8") for path in sorted(folder.iterdir()))


@pytest.mark.extras
def test_exported_cases_are_red_with_the_bug_green_without_and_hold_nothing_real(
    worker, store_url, golden, tmp_path, monkeypatch
):
    def build(extra):
        def node(values, runtime):
            outcome = verify(runtime.context, extra())
            return {"outcome": {**outcome, "context": {**outcome["context"], "engine": 2}}}

        def legacy(turn):
            outcome = verify(turn)
            return {**outcome, "context": {**outcome["context"], "engine": 1}}

        return worker(node, legacy=legacy, route={"ignore": ["context.engine"]})

    monkeypatch.setenv(FLAG, "shadow")
    faulty, key = build(surcharge), ConversationKey("acme", "debt", SESSION)
    history = [{"role": "system", "content": "x"}, {"role": "user", "content": f"sou {PHONE}"}]
    first = turn(f"meu cpf\0 é {CPF} \ud800", key=key, history=history, context={"owes": Decimal("1.50")})
    context = faulty.dispatch(first).context
    code = sent[-1]
    wrong = str(int(code) % 899_999 + 100_001)
    replies = [faulty.dispatch(turn(text, key=key, context=context)).message for text in (wrong, code)]
    assert replies == ["errado None", "ok"]
    faulty.flush()

    folder = tmp_path / "cases"
    assert len(report(store_url, "diffs", "--export", folder)["written"]) == 3
    assert golden(faulty) == (0, 3)
    assert golden(build(lambda: 0)) == (3, 0)
    expectations = [case["turns"][0]["expect"] for case in yaml.safe_load(exported(folder))]
    assert sorted((it["next_state"], it["handoff"], it["context"]["steps"]) for it in expectations) == [
        ("AUTH", False, 1),
        ("AUTH", True, 2),
        ("DONE", False, 2),
    ]
    kept = exported(folder) + dump(store_url, "turnout_turns", "turnout_comparisons", "turnout_hours")
    real = [CPF, "52998224725", PHONE[-9:], SESSION, "Marivalda", "Quintanilha", "1984-07-19", code, wrong]
    assert [value for value in real if re.search(rf"(?<!\d\.){value}\b", kept)] == []


@pytest.mark.extras
def test_the_debt_assistants_turns_export(golden, tmp_path, monkeypatch):
    from debt_assistant import migration
    from debt_assistant.sandbox import samples
    from debt_assistant.services import Services
    from debt_assistant.settings import Settings

    def hands_off(final, turn):
        return {"next_state": final.get("next_state"), **final["outcome"], "handoff": True}

    for route in migration.ROUTES:
        monkeypatch.setenv(route.flags[0], "shadow")
    url, folder = f"sqlite:///{tmp_path}/store.db", tmp_path / "cases"
    routes = [replace(route, to_outcome=hands_off) for route in migration.ROUTES]
    asked = turn(key=ConversationKey(samples.TENANT, "debt", SESSION), metadata={"user_id": samples.PHONE})
    manager = replace(
        migration.deps(asked), services=Services(Settings(), samples.sample_records(date(2026, 3, 10)))
    )
    with closing(migration.build_dispatcher(routes, store=url)) as faulty:
        for text in ("oi", "000000", None, "em 3 vezes", "sim, aceito"):
            outcome = faulty.dispatch(
                replace(asked, user_input=text or manager.sender.sent[-1].code, deps=manager)
            )
            asked = replace(asked, state=outcome.next_state, context=outcome.context)
        faulty.flush()
        assert asked.state == "CHECKOUT"
        assert len(report(url, "diffs", "--export", folder)["written"]) == 5
        assert golden(faulty, migration.deps) == (0, 5)
    assert golden(migration.dispatcher, migration.deps) == (5, 0)
    kept = exported(folder) + dump(url, "turnout_comparisons")
    real = ("Maria", samples.PHONE[-9:], SESSION, manager.sender.sent[-1].code)
    assert [value for value in real if value in kept] == []


@pytest.fixture
def shadowed(worker, monkeypatch):
    """Five turns whose message differs, two of them alike, and one that differs in its next state too."""
    monkeypatch.setenv(FLAG, "shadow")

    def node(values):
        text = values["user_input"]
        return says(f"[red]{text}\x1b", context={"at": 1}, next_state="DONE" if text == "z" else None)(values)

    app = worker(node, route={"ignore": ["context.at"]})
    for text in "aabcz":
        app.dispatch(turn(text))
        app.flush()


@pytest.mark.usefixtures("shadowed")
def test_differences_are_grouped_by_field_with_examples(store_url):
    groups = report(store_url, "diffs", "auth")["groups"]
    assert [(g["path"], g["count"], g["ignored"], len(g["examples"])) for g in groups] == [
        ("message", 5, False, 3),
        ("next_state", 1, False, 1),
        ("context.at", 5, True, 1),
    ]
    text = run(store_url, "diffs").stdout
    assert "AUTH context.at (ignored)" in text
    assert json.dumps("[red]z\x1b") in text
    Dispatcher(None, [Route("OTHER", chain(says()))], store=store_url).close()
    assert "No differences" in run(store_url, "diffs", "OTHER").stdout


@pytest.mark.usefixtures("shadowed")
def test_an_export_is_bounded_varied_and_never_overwrites_or_repeats(store_url, tmp_path):
    folder = tmp_path / "cases"
    assert report(store_url, "diffs", "--export", folder, "--limit", 2)["left_out"] == 3
    assert {case["turns"][0]["user"] for case in yaml.safe_load(exported(folder))} == {"a", "z"}
    edited, moved = folder.iterdir()
    edited.write_text("# mine\n")
    moved.rename(folder / "renamed.yml")
    again = report(store_url, "diffs", "--export", folder)
    assert (len(again["written"]), again["already_there"], edited.read_text()) == (2, 2, "# mine\n")
    assert "0 written, 4 already there" in run(store_url, "diffs", "--export", folder).stdout
    assert run(store_url, "diffs", "--export", edited).exit_code == 2


@pytest.mark.usefixtures("shadowed")
def test_a_mistyped_state_or_dispatcher_is_not_taken_for_one_with_no_differences(store_url):
    mistyped = run(store_url, "diffs", "AUHT")
    assert (mistyped.exit_code, 'Did you mean "AUTH"?' in mistyped.stderr) == (2, True)
    assert run(store_url, "diffs", "--dispatcher", "defualt").exit_code == 2
    assert report(store_url, "diffs", "auth")["groups"]


def test_a_change_in_a_long_or_masked_reply_is_pointed_out(store_url, worker, monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")
    padding = "Thank you for waiting while we looked at your account. " * 30
    replies = {"long": f"{padding}You owe R$ {{}}0,00. {padding}", "masked": "Write to desk{}@shop.example"}
    app = worker(
        lambda values: says(replies[values["user_input"]].format(2))(values),
        legacy=lambda turn: replies[turn.user_input].format(1),
    )
    for text in replies:
        app.dispatch(turn(text))
        app.flush()
    text = run(store_url, "diffs").stdout
    assert "changed 10,00 → 20,00\n" in text
    assert re.search(r"legacy .* \[…\] .*You owe R\$ 10,00", text)
    assert re.search(r'graph   "Write to \[email\]"\n  The real values differ', text)
    assert text.count("The real values differ") == 1
