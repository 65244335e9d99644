import pytest

from turnout._release.config import load_config
from turnout.testing import golden_cases


def refusal(project, *arguments):
    result = project.run("golden", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize(
    "typed", ["012345", "1.200", "no", "null", "12:30", "2026-01-05", "1_000", "+55", "0x1F"]
)
def test_unquoted_text_stays_as_typed(project, typed):
    project.one_turn(f"user: {typed}\n      expect:\n        contains:\n          - {typed}")
    [step] = golden_cases()[0].script.turns
    assert (step.user, step.expect.contains) == (typed, [typed])


def test_free_data_keeps_numbers_but_not_octal_times_or_dates(project):
    project.one_turn(
        "{user: x, expect: {context: {a: 2, b: 1.5, c: no, d: 012345, e: 2026-01-05, on: 12:30}}}"
    )
    context = golden_cases()[0].script.turns[0].expect.context
    assert context == {"a": 2, "b": 1.5, "c": False, "d": "012345", "e": "2026-01-05", "on": "12:30"}


def test_anchors_and_merges_share_a_case(project):
    project.cases.write_text(
        "- &first {name: a, state: AUTH, turns: [{user: x, expect: {handoff: no}}]}\n- {<<: *first, name: b}"
    )
    assert [(case.name, case.state) for case in golden_cases()] == [("a", "AUTH"), ("b", "AUTH")]


def test_bom_crlf_yml_and_subfolders_change_nothing(project):
    clean = [case.script for case in golden_cases()]
    for path in (project.cases, project.folder / "turnout.toml"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    (project.cases.parent / "deep").mkdir()
    project.cases.rename(project.cases.parent / "deep/auth.YML")
    assert [case.script for case in golden_cases()] == clean


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        (
            "{user: x, expect: {contians: [a]}}",
            ':5: turns[1].expect.contians is not a known key. Did you mean "contains"',
        ),
        (
            "user: x\n      expct: {handoff: true}",
            ':6: turns[1].expct is not a known key. Did you mean "expect"',
        ),
        ("user: x", ':1: the entry "one" has no expectation'),
        ("{user: x, expect: {contains: [], context: {}}}", "has no expectation"),
        ("{user: x, expect: {contains: ['']}}", "contains[1] must not be empty"),
        ("{user: x, expect: {handoff: true, effects: }}", 'gives "effects" no value'),
        ("user: x\n      user: y", ':6: the key "user" appears twice'),
        ("user: #1\n      expect: {handoff: true}", ":5: turns[1].user must be text, in quotes"),
        ("user: {code}\n      expect: {handoff: true}", ":5: turns[1].user must be text, in quotes"),
        ("{user: x, expect: {contains: [R$ 1.250,00]}}", ":5: a comma splits this amount"),
        ("{user: x, expect: {matches: '('}}", "is not a regular expression"),
        ("{user: x, calls: [{name: a, returns: 1, raises: b}]}", 'both "returns" and "raises"'),
        ("user: !help", ":5: tags are not supported"),
        ("user: a: b", ":5: mapping values are not allowed here"),
        ("&loop [*loop]", "an alias contains itself"),
    ],
)
def test_a_bad_case_is_refused_with_its_file_line_and_cause(project, turn, message):
    project.one_turn(turn)
    said = refusal(project)
    assert "auth.yaml" in said
    assert message in said


def test_a_name_used_twice_is_refused(project):
    project.cases.with_name("copy.yml").write_text(project.cases.read_text())
    assert "copy.yml:1: the name" in refusal(project)


def test_a_file_in_another_encoding_is_refused(project):
    project.cases.write_bytes("- name: código".encode("cp1252"))
    assert "Save the file as UTF-8" in refusal(project)


def test_a_case_in_an_unknown_state_is_refused(project):
    project.one_turn("{user: x, expect: {handoff: false}}", "AUHT")
    assert 'state "AUHT" is not in Dispatcher(states=...). Did you mean "AUTH"?' in refusal(project)


@pytest.mark.parametrize("option", ["--category", "--state", "--name"])
def test_a_filter_that_matches_nothing_is_refused(project, option):
    assert "No golden case matches" in refusal(project, option, "zzz")


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("[gate]\nstable_day = 3", 'gate.stable_day is not a known key. Did you mean "stable_days"?'),
        ("[gate]\nmax_fallback_rate = 5", "gate.max_fallback_rate must be less than or equal to 1"),
        ("[gate.states.AUTH]\nstable_days = true", "gate.states.AUTH.stable_days must be a valid integer"),
        ("[phases.four]", "phases.four must be a valid integer"),
        ('[phases.4]\nrequires = "a.md"', "phases.4.requires must be a list"),
        ('deps = "migration.deps"', 'deps must be "module:name"'),
        ('deps = "migration:LOCKED"', "is a str. Name a function"),
        ('deps = "migration:missing"', "has no attribute 'missing'"),
        ('[gate]\ndeps = "migration:deps"', "deps is under [gate]. Move it above"),
        ("[gate", "line 5"),
    ],
)
def test_a_bad_config_is_refused_with_its_place_and_cause(project, addition, message):
    project.configure(addition)
    said = refusal(project)
    assert "turnout.toml: " in said
    assert message in said


def test_a_state_inherits_the_thresholds_that_it_does_not_set(project):
    project.append("[gate]\nstable_days = 2\n[gate.states.AUTH]\nmin_turns_per_day = 1", "turnout.toml")
    gate = load_config().settings.gate
    assert (gate.for_state("AUTH").stable_days, gate.for_state("AUTH").min_turns_per_day) == (2, 1)
    assert gate.for_state("START").min_turns_per_day == 20


@pytest.mark.parametrize(
    ("line", "cause"), [("import no_such_crew", "no_such_crew"), ("raise SystemExit", "SystemExit")]
)
def test_an_app_that_fails_to_import_is_refused_with_the_cause(project, line, cause):
    project.append(line)
    said = refusal(project)
    assert cause in said
    assert "migration.py:" in said


def test_cases_in_a_linked_folder_are_played_once(project):
    shared = project.folder / "shared"
    shared.mkdir()
    (shared / "red.yaml").write_text("- {name: red, state: AUTH, turns: [{user: oi, expect: {message: x}}]}")
    (shared / "loop").symlink_to(project.cases.parent)
    (project.cases.parent / "link").symlink_to(shared)
    assert [case["name"] for case in project.json("golden")["cases"] if not case["passed"]] == ["red"]


def test_cases_saved_with_a_txt_ending_are_not_passed_over(project):
    project.cases.with_name("more.yaml.txt").write_text(project.cases.read_text())
    result = project.run("golden")
    assert result.exit_code == 2
    assert "more.yaml.txt" in result.output
