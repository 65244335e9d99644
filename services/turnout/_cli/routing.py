"""`turnout status`, `explain` and `graph`: they read the routing table and run no turn."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, reporting
from turnout._errors import ConfigError

if TYPE_CHECKING:
    from turnout import Dispatcher
    from turnout._flags.decision import Opinion


def status(config: ConfigOption = DEFAULT_CONFIG, as_json: JsonOption = False) -> None:
    """Show where each state stands, and which flag decides it or holds it back."""
    with reporting(as_json) as out:
        from turnout._flags.values import ACCEPTED

        dispatcher = _load(config)
        unrouted = sorted(set(dispatcher.states or ()) - set(dispatcher.routes))
        standings = {state: dispatcher.standing(state) for state in [*dispatcher.routes, *unrouted]}
        invalid = dict.fromkeys(
            o for standing in standings.values() for o in standing.opinions if not o.valid
        )
        problems = [f"{_quote(opinion)} is not valid, and counts as false. {ACCEPTED}" for opinion in invalid]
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
                    standing.decided_by and _quote(standing.decided_by),
                    ", ".join(map(_quote, standing.held_back_by)) or None,
                ]
                for state, standing in standings.items()
            ),
        )
        for problem in problems:
            out.line(f"\n{problem}", "yellow")


def explain(
    state: Annotated[str, typer.Argument(help="A conversation state.")],
    key: Annotated[str, typer.Argument(help="A conversation, as tenant:agent:session.")],
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Show which engine would answer one conversation in one state, and why."""
    with reporting(as_json) as out:
        from turnout import ConversationKey
        from turnout._flags.values import ACCEPTED

        try:
            conversation = ConversationKey.parse(key)
        except ValueError:
            raise ConfigError(f'"{key}" is not a conversation key. Write tenant:agent:session.') from None
        dispatcher = _load(config)
        if not dispatcher.has_legacy:
            _require(state, dispatcher.routes, "has no route")
        elif dispatcher.states is not None:
            _require(state, dispatcher.states, "is not in Dispatcher(states=...)")
        decision = dispatcher.explain(conversation, state)
        if as_json:
            out.json({"state": state, "key": str(conversation), **asdict(decision)})
            return
        out.line(f"{state} for {conversation}: {decision.mode} ({decision.reason})", "bold")
        if decision.source is not None:
            out.line(f"Decided by {decision.flag}={decision.value} ({decision.source}).")
        elif decision.flag is not None:
            out.line(f"No source sets {decision.flag}.")
        if decision.share is not None:
            side = "outside" if decision.mode == "legacy" else "inside"
            out.line(f"This conversation is {side} the share of {decision.share * 100:g}%.")
        if decision.reason == "invalid_flag":
            out.line(ACCEPTED, "yellow")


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


def _quote(opinion: Opinion) -> str:
    if not opinion.answered:
        return f"{opinion.source}, which has never answered"
    return f"{opinion.flag}={opinion.value} ({opinion.source})"
