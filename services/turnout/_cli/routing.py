"""`turnout status`, `explain` and `graph`: they read the routing table and run no turn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from turnout._app.dispatcher import store_link_of, wiring_of
from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, open_store, store_option
from turnout._core.errors import ConfigError
from turnout._core.turn import ConversationKey
from turnout._flags.decision import Decision
from turnout._flags.values import ACCEPTED
from turnout._release.output import Output
from turnout._release.status_report import (
    describe_origin,
    ignored_settings,
    invalid_flags,
    print_status,
    status_document,
)
from turnout._store.report import reported_decision

if TYPE_CHECKING:
    from turnout._app.dispatcher import Dispatcher
    from turnout._store.store import Store


def status(
    config: ConfigOption = DEFAULT_CONFIG,
    hours: Annotated[int, typer.Option(min=1, max=100_000, help="How far back traffic is counted.")] = 24,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where each state stands and why and, with a store, what its traffic did."""
    with reporting(as_json) as out, _store_of(store, config, dispatcher) as opened:
        if opened is None:
            _status_of_app(out, _load(config), as_json)
            return
        from turnout._release.status import read_status

        found = read_status(opened, dispatcher, hours, lambda: _load(config))
        if as_json:
            out.json(status_document(found))
        else:
            print_status(out, found, store_option(opened, store, config))


def explain(
    state: Annotated[str, typer.Argument(help="A conversation state.")],
    key: Annotated[str, typer.Argument(help="A conversation, as tenant:agent:session.")],
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show which engine would answer one conversation in one state, and why."""
    with reporting(as_json) as out:
        try:
            conversation = ConversationKey.parse(key)
        except ValueError:
            raise ConfigError(f'"{key}" is not a conversation key. Write tenant:agent:session.') from None
        with _store_of(store, config, dispatcher) as opened:
            origin, reports = _reports(opened, config, dispatcher, state)
        if not any(each["has_legacy"] for each in reports):
            _require(state, {name for each in reports for name in each["routes"]}, "has no route")
        elif all(each["states"] for each in reports):
            known = {name for each in reports for name in each["states"]}
            _require(state, known, "is not in Dispatcher(states=...)")
        decisions = Counter(reported_decision(each, conversation, state) for each in reports).most_common()
        if as_json:
            others = [{**asdict(decision), "workers": count} for decision, count in decisions[1:]]
            fleet = {"from": origin, "disagreeing": others} if origin else {}
            out.json({"state": state, "key": str(conversation), **asdict(decisions[0][0]), **fleet})
            return
        for decision, count in decisions:
            if len(decisions) > 1:
                out.line(f"Workers disagree. On {count} of {len(reports)}:", "yellow")
            _print_decision(out, f"{state} for {conversation}", decision)
        if origin:
            out.line(f"From {origin}.")


def graph(
    state: Annotated[str | None, typer.Argument(help="A routed state. Without it, all of them.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Print a state's graph as Mermaid."""
    with reporting(as_json) as out:
        routes = _load(config).routes
        if state is not None:
            _require(state, routes, "has no route")
        drawings = {
            name: routes[name].graph.get_graph().draw_mermaid() for name in routes if state in (None, name)
        }
        if as_json:
            out.json(drawings)
        elif state is not None:
            out.line(drawings[state].rstrip())
        else:
            # A Mermaid file holds one diagram, so several make a Markdown page.
            out.line(
                "\n\n".join(
                    f"## {name}\n\n```mermaid\n{text.rstrip()}\n```" for name, text in drawings.items()
                )
            )


def _load(config: Path) -> Dispatcher:
    from turnout._release.app import load_dispatcher
    from turnout._release.config import load_config

    return load_dispatcher(load_config(config))


def _require(state: str, known: Collection[str], problem: str) -> None:
    from turnout._release.schema import suggest

    if state not in known:
        raise ConfigError(f'The state "{state}" {problem}. {suggest(state, known)}')


def _identify(dispatcher: Dispatcher, state: str) -> dict[str, Any]:
    route = dispatcher.routes.get(state)
    return {"state": state, "phase": route and route.phase, "group": route and route.group}


@contextmanager
def _store_of(url: str | None, config: Path, name: str | None) -> Iterator[Store | None]:
    """The store that the command was given, or else the one that the app names, if it has one."""
    if url:
        with closing(open_store(url)) as store:
            yield store
        return
    app = _load(config)
    link = store_link_of(app)
    if link is None and name not in (None, app.name):
        raise ConfigError(f'The app\'s dispatcher is "{app.name}", and with no store no other is known.')
    yield link.store if link else None


def _reports(
    store: Store | None, config: Path, name: str | None, state: str
) -> tuple[str | None, Sequence[Mapping[str, Any]]]:
    """Where the flags come from, and the reports of the one dispatcher that a question is about."""
    if store is None:
        return None, [wiring_of(_load(config)).report()]
    from turnout._release.status import read_routing

    routings, problem = read_routing(store, name, lambda: _load(config))
    if not routings:
        raise ConfigError(f"No worker has reported to this store. {problem or ''}".rstrip())
    routings = [r for r in routings if any(state in each["routes"] for each in r.reports)] or routings
    routings = [r for r in routings if r.origin != "last_report"] or routings
    if len(routings) > 1:
        raise ConfigError(f"Pass --dispatcher with one of: {', '.join(r.name for r in routings)}.")
    return describe_origin(routings[0]), routings[0].reports


def _status_of_app(out: Output, dispatcher: Dispatcher, as_json: bool) -> None:
    unrouted = sorted(set(dispatcher.states or ()) - set(dispatcher.routes))
    standings = {state: dispatcher.standing(state) for state in [*dispatcher.routes, *unrouted]}
    reports = [wiring_of(dispatcher).report()]
    problems = invalid_flags(standings.values()) + ignored_settings(reports, reports)
    if as_json:
        states = [{**_identify(dispatcher, state), **asdict(s)} for state, s in standings.items()]
        out.json({"name": dispatcher.name, "states": states, "problems": problems})
        return
    out.table(
        ["State", "Phase", "Group", "Standing", "Reason", "Decided by", "Held back by"],
        (
            [
                *_identify(dispatcher, state).values(),
                standing.summary,
                standing.reason,
                standing.decided_by,
                ", ".join(map(str, standing.held_back_by)) or None,
            ]
            for state, standing in standings.items()
        ),
    )
    for problem in problems:
        out.line(f"\n{problem}", "yellow")


def _print_decision(out: Output, subject: str, decision: Decision) -> None:
    out.line(f"{subject}: {decision.mode} ({decision.reason})", "bold")
    if decision.source is not None:
        out.line(f"Decided by {decision.flag}={decision.value} ({decision.source}).")
    elif decision.flag is not None:
        out.line(f"No source sets {decision.flag}.")
    if decision.share is not None:
        side = "outside" if decision.mode == "legacy" else "inside"
        out.line(f"This conversation is {side} the share of {decision.share * 100:g}%.")
    if decision.reason == "invalid_flag":
        out.line(ACCEPTED, "yellow")
