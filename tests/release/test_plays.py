import pytest

from turnout import ConfigError
from turnout.testing import assert_golden, golden_cases

FOUR_ATTEMPTS = ('state["attempts"] + 1 < MAX', 'state["attempts"] < MAX')
GRAPH_RETRY = '{"attempts": state["attempts"] + 1, "outcome": {"message": TRY_AGAIN}}'


def test_a_faithful_graph_passes_every_play_and_performs_no_effect(project, monkeypatch):
    monkeypatch.setenv("MIGRATE_TO_LANGGRAPH", "false")
    result = project.run("golden")
    assert result.exit_code == 0
    assert "2 passed, 0 failed" in result.stdout
    assert "example, nothing is" not in result.output
    assert [case["plays"] for case in project.json("golden")["cases"]] == [
        ["legacy", "graph"],
        ["legacy", "graph", "legacy first", "graph first"],
    ]


def test_four_attempts_instead_of_three_turn_the_suite_red(project):
    project.edit(*FOUR_ATTEMPTS)
    result = project.run("golden")
    assert result.exit_code == 1
    assert 'play "graph", turn 3, AUTH on graph' in result.stdout
    assert 'expectations: next_state\n      - expected "DONE"\n      + got      "AUTH"' in result.stdout
    assert 'the same as in play "graph"' in result.stdout
    assert 'play "legacy",' not in result.stdout


def test_a_crash_that_fallback_would_hide_fails_and_shows_where(project):
    project.edit(GRAPH_RETRY, 'state["attempt"]')
    result = project.run("golden")
    assert result.exit_code == 1
    assert "KeyError: 'attempt'" in result.stdout
    assert "migration.py:" in result.stdout
    assert 'in retry: return state["attempt"]' in result.stdout


def test_an_error_that_is_its_own_cause_is_shown_once(project):
    project.append("def fail():\n    error = OSError('no model')\n    raise error from error")
    project.edit(GRAPH_RETRY, "fail()")
    result = project.run("golden")
    assert (result.exit_code, "OSError: no model" in result.stdout) == (1, True)
    assert "caused by" not in result.stdout


def test_an_app_that_misses_its_deps_is_told_where_to_name_them(project):
    project.edit("context = turn.context", "context = turn.deps.context")
    assert 'deps = "module:function"' in project.run("golden").stdout


@pytest.mark.parametrize(("name", "status"), [("Desk.open_ticket", 0), ("reopen_ticket", 1)])
def test_an_expected_effect_may_leave_out_its_class(project, name, status):
    project.edit("@effect\ndef open_ticket", f'@effect(name="{name}")\ndef open_ticket')
    assert project.run("golden").exit_code == status


def test_parity_catches_what_no_expectation_names(project):
    project.edit(GRAPH_RETRY, GRAPH_RETRY.replace("TRY_AGAIN", '"No."'))
    [finding] = project.json("golden")["cases"][1]["failures"][0]["findings"]
    assert finding["check"] == "parity"
    assert [(m["path"], m["actual"]) for m in finding["mismatches"]] == [("message", '"No."')]


@pytest.mark.parametrize("rule", ['compare="facts"', 'ignore=["message"]'])
def test_the_route_decides_which_differences_count(project, rule):
    project.edit(GRAPH_RETRY, GRAPH_RETRY.replace("TRY_AGAIN", '"Wrong code."'))
    project.edit("phase=1", f"phase=1, {rule}")
    assert project.run("golden").exit_code == 0


def test_only_changing_engine_shows_that_legacy_cannot_read_what_the_graph_wrote(project):
    project.edit(GRAPH_RETRY, GRAPH_RETRY.replace("{", '{"code": "x" + state["code"], ', 1))
    project.edit('is_right(state["user_input"], state["code"])', 'state["user_input"] in state["code"]')
    project.edit("phase=1", 'phase=1, ignore=["context.code"]')
    project.one_turn('user: "1111"\n    - {user: "482913", expect: {next_state: DONE}}')
    [case] = project.json("golden")["cases"]
    assert [(f["play"], f["engine"]) for f in case["failures"]] == [("graph first", "legacy")]


def test_an_ignored_context_difference_stays_excused_in_later_states(project):
    project.edit(
        'return {"outcome": {"message": VERIFIED', 'return {"attempts": 9, "outcome": {"message": VERIFIED'
    )
    project.edit("phase=1", 'phase=1, ignore=["context.attempts"]')
    project.one_turn('user: "482913"\n    - {user: bye, expect: {contains: ended}}')
    [case] = project.json("golden")["cases"]
    assert (case["passed"], case["ignored"]) == (True, ["context.attempts"])


def test_a_random_query_gives_every_play_the_same_result(project):
    project.edit(GRAPH_RETRY, GRAPH_RETRY.replace("TRY_AGAIN", "new_code()"))
    project.edit('return {"message": TRY_AGAIN}', 'return {"message": new_code()}')
    project.one_turn("user: x\n    - {user: y, expect: {matches: '^\\d{6}$'}}")
    assert project.run("golden").exit_code == 0


def test_without_legacy_only_the_graphs_play_and_an_unrouted_state_fails(project):
    project.edit("legacy=process_turn", "legacy=None")
    project.edit('states=["START", "AUTH", "DONE"],', "")
    cases = project.json("golden")["cases"]
    assert [(case["plays"], case["passed"]) for case in cases] == [(["graph"], False), (["graph"], True)]


def test_an_answer_that_nothing_took_fails(project):
    project.one_turn("{user: x, calls: [{name: open_tiket}], expect: {next_state: AUTH}}")
    result = project.run("golden")
    assert result.exit_code == 1
    assert 'no engine took the answer for "open_tiket"' in result.stdout


def test_a_scripted_failure_reaches_the_engine(project):
    project.one_turn(
        "{user: x, calls: [{name: send_code, raises: SMS down}], expect: {handoff: no}}", "START"
    )
    result = project.run("golden")
    assert result.exit_code == 1
    assert "SMS down" in result.stdout


@pytest.mark.parametrize(
    ("raises", "caught", "status"),
    [
        ("Declined", "Declined", 0),
        ("migration.Declined", "Declined", 0),
        ("'TimeoutError: no answer'", "TimeoutError", 0),
        ("json.JSONDecodeError", "ValueError", 0),
        ("Picky", "Declined", 0),
        ("Declind", "Declined", 1),
        ("secrets.token_hex", "Declined", 1),
    ],
)
def test_a_scripted_failure_may_name_the_class_that_the_app_catches(project, raises, caught, status):
    project.append("class Declined(Exception): ...")
    project.append("class Picky(Declined):\n    def __init__(self, reply): self.code = reply.status_code")
    sending = 'send_code(context["phone"], context["code"])'
    project.edit(sending, f'try: {sending}\n        except {caught}: return "Sorry."')
    calls = f"[{{name: send_code, raises: {raises}}}]"
    project.one_turn(f"{{user: x, calls: {calls}, expect: {{message: Sorry.}}}}", "START")
    result = project.run("golden")
    assert (result.exit_code, "name the class in full" in result.stdout) == (status, bool(status))


def test_a_scripted_failure_whose_text_needs_other_arguments_is_still_reported(project):
    calls = "[{name: send_code, raises: subprocess.CalledProcessError}]"
    project.one_turn(f"{{user: x, calls: {calls}, expect: {{handoff: no}}}}", "START")
    result = project.run("golden")
    assert (result.exit_code, "CalledProcessError" in result.stdout) == (1, True)


def test_an_effect_whose_result_is_needed_is_named_when_the_case_gives_none(project):
    project.edit("code: str) -> None:", "code: str) -> str:")
    project.edit('send_code(context["phone"], context["code"])', 'send_code("1", "2").strip()')
    assert "calls: [{name: send_code, returns: ...}]" in project.run("golden").stdout


def test_a_turn_carries_what_the_case_gives_it(project):
    project.configure('deps = "migration:deps"')
    project.append('def deps(turn):\n    return turn.metadata["deps"]["plans"].pop()')
    project.edit(
        '"This conversation has ended."}',
        'f"{turn.key} {turn.deps} {len(turn.history)} {turn.metadata} {turn.attachments[0]}"}',
    )
    project.cases.write_text("""
- name: everything
  state: DONE
  key: acme:debt:s-1
  history: [{role: user, content: hi}]
  deps: {plans: [gold]}
  turns:
    - user: a
      metadata: {via: sms}
      attachments: [a.pdf]
      expect: {message: "acme:debt:s-1 gold 1 {'via': 'sms'} a.pdf"}
    - {user: b, attachments: [b.pdf], expect: {message: "acme:debt:s-1 gold 3 {} b.pdf"}}
""")
    result = project.run("golden")
    assert result.exit_code == 0, result.output
    assert "test only legacy: 1" in result.stdout


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("contains: [code]", "contains: [code, cod3]"),
        ("not_contains: [482913]", "not_contains: [code]"),
        ("contains: [a\u00a0code]", "not_contains: [a\u00a0code]"),
        ("matches: ^We", "matches: ^sent"),
        ("message: We sent you a code. What is it?", "message: We sent you a code."),
        ("next_state: AUTH", "next_state: START"),
        ("handoff: false", "handoff: true"),
        ("context: {attempts: 0}", "context: {attempts: false}"),
        ("context: {code: 012345}", "context: {gone: null}"),
        ("data: {plan: {id: 1}}", "data: {plan: {id: '1'}}"),
        ("data: {plan: {days: [1, 2]}}", "data: {plan: {days: [1]}}"),
        ("telemetry: {crew: auth}", "telemetry: {crew: other}"),
        ("effects: [{name: send_code}]", "effects: []"),
        (
            "effects: [{name: send_code, args: {code: 012345}}]",
            "effects: [{name: send_code, args: {code: x}}]",
        ),
        ("effects: [{name: send_code}]", "effects: [{name: send_code}, {name: send_code}]"),
    ],
)
def test_each_expectation_can_pass_and_can_fail(project, right, wrong):
    extras = '"plan": {"id": 1, "days": (1, 2)}, "telemetry": {"crew": "auth"}'
    project.edit('"next_state": "AUTH"}', f'"next_state": "AUTH", {extras}}}')
    for expectation, status in ((right, 0), (wrong, 1)):
        calls = "calls: [{name: new_code, returns: 012345}]"
        project.one_turn(f"user: hi\n      {calls}\n      expect:\n        {expectation}", "START")
        assert project.run("golden").exit_code == status


def test_coverage_names_the_edges_that_no_case_took(project):
    [coverage] = project.json("golden", "--state", "START")["coverage"]
    assert coverage["edges_taken"] == [["__start__", "accept"], ["accept", "__end__"]]
    assert ["__start__", "hand_off"] in coverage["edges_missed"]
    assert project.json("golden")["coverage"][0]["edges_missed"] == []


def test_the_same_cases_run_from_pytest(project):
    project.edit(*FOUR_ATTEMPTS)
    passing, failing = golden_cases()
    assert str(passing) == "the right code verifies the customer"
    assert_golden(passing)
    with pytest.raises(AssertionError, match="turn 3, AUTH on graph"):
        assert_golden(failing)


def test_pytest_cannot_collect_an_empty_suite(project):
    project.cases.write_text("# nothing yet\n")
    with pytest.raises(ConfigError, match="no golden cases"):
        golden_cases()
