"""Runs golden cases and returns a report."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from io import StringIO

from turnout._app.dispatcher import Dispatcher, wiring_of
from turnout._core.errors import ConfigError
from turnout._dispatch.route import Route
from turnout._journal.marks import golden_run
from turnout._release.app import load_deps, load_dispatcher
from turnout._release.config import Config
from turnout._release.golden.cases import GoldenCase, load_cases, select
from turnout._release.golden.modes import Mode, live, record, replay
from turnout._release.golden.plays import CasePlayer, Scorer
from turnout._release.golden.recorded.credentials import standing_in_for
from turnout._release.golden.recorded.files import Shelf
from turnout._release.golden.recorded.tape import Tape
from turnout._release.golden.report import CaseResult, Coverage, Edge, Report
from turnout._release.judging import open_judge
from turnout._release.schema import suggest
from turnout._runtime.extras import require_extra

# deepeval reads these when it is imported.
_QUIET_DEEPEVAL = {
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "DEEPEVAL_FILE_SYSTEM": "READ_ONLY",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
}
_AS_IT_IS = Mode()


def run_suite(
    config: Config,
    *,
    categories: Sequence[str] = (),
    states: Sequence[str] = (),
    names: Sequence[str] = (),
    mode: Mode = _AS_IT_IS,
) -> Report:
    """Play the configured cases, print nothing and perform no effect. A set-up mistake is a `ConfigError`."""
    cases = load_cases(config)
    report = run_cases(config, select(cases, categories=categories, states=states, names=names), mode)
    if mode.record and report.passed:
        Shelf(config).keep_only(case.name for case in cases)
    return report


def run_cases(config: Config, cases: Sequence[GoldenCase], mode: Mode = _AS_IT_IS) -> Report:
    """Play cases that are already loaded."""
    os.environ.update(_QUIET_DEEPEVAL)
    shelf = Shelf(config)
    replays = not mode.record and mode.repeat is None and not shelf.is_empty
    turns: Counter[str] = Counter()
    taken: defaultdict[str, set[Edge]] = defaultdict(set)

    def play(case: GoldenCase, tape: Tape | None) -> CaseResult:
        player = CasePlayer(case, dispatcher, deps, score, tape)
        result = player.run()
        for state, edges in player.graph_turns():
            turns[state] += 1
            taken[state].update(edges)
        return result

    def run(case: GoldenCase) -> CaseResult:
        if mode.record or replays:
            return (replay if replays else record)(partial(play, case), case, shelf)
        return live(partial(play, case), mode)

    with golden_run(), standing_in_for(shelf.variables() if replays else ()):
        dispatcher, deps = load_dispatcher(config), load_deps(config)
        if (mode.record or replays) and wiring_of(dispatcher).pipeline.intercept is None:
            what = f"Replaying {shelf.folder}" if replays else "--record"
            raise ConfigError(f"{what} needs interception, which is off. Pass Dispatcher(intercept=True).")
        for case in cases:
            _check_fit(case, dispatcher)
        score = _scorer(config)
        results = tuple(map(run, cases))
    coverage = (_coverage(route, turns[state], taken[state]) for state, route in dispatcher.routes.items())
    return Report(results, tuple(coverage), "replayed" if replays else "recorded" if mode.record else "live")


def _scorer(config: Config) -> Scorer:
    # The import prints that deepeval's own files will not be written, which is what was asked of it.
    with redirect_stdout(StringIO()):
        require_extra("eval", "deepeval")
    from turnout._release.golden.metrics import score_turn

    settings = config.settings.judge
    return partial(score_turn, settings=settings, judge=open_judge(settings))


def _check_fit(case: GoldenCase, dispatcher: Dispatcher) -> None:
    if dispatcher.states is not None and case.state not in dispatcher.states:
        raise ConfigError(
            f'{case.place}: state "{case.state}" is not in Dispatcher(states=...). '
            f"{suggest(case.state, dispatcher.states)}"
        )
    if case.script.deps and case.config.settings.deps is None:
        raise ConfigError(f'{case.place}: nothing reads "deps". Name a deps function in {case.config.path}.')


def _coverage(route: Route, turns: int, taken: set[Edge]) -> Coverage:
    drawn = {(edge.source, edge.target) for edge in route.graph.get_graph().edges}
    return Coverage(route.state, turns, tuple(sorted(drawn & taken)), tuple(sorted(drawn - taken)))
