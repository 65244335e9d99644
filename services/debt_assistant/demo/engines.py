"""Scenes: the same conversation on each engine, and a change of engine in the middle of one."""

from debt_assistant.conversation.answer import AUTH, CHECKOUT, NEGOTIATION
from debt_assistant.demo.stage import confirm, stage
from debt_assistant.settings import Settings
from turnout import Outcome


def both_engines(settings: Settings) -> None:
    """One debtor's conversation on legacy (CrewAI), then on the graphs (LangGraph)"""
    legacy = _negotiate(settings, "false")
    graph = _negotiate(settings, "true")
    engines = [{outcome.engine for outcome in played} for played in (legacy, graph)]
    confirm(engines == [{"legacy"}, {"graph"}], "legacy answered that, and the graphs then answered it too")
    confirm(
        graph[-1].next_state == CHECKOUT and graph[-1].message == legacy[-1].message,
        "both reached the same agreement",
    )


def flag_flip(settings: Settings) -> None:
    """A flag flips in mid-conversation, and back"""
    with stage(settings) as debtor:
        debtor.say("oi")
        debtor.set_flags({AUTH: "true", NEGOTIATION: "true"})
        verified = debtor.say(debtor.codes[-1])
        debtor.say("em 3x")
        debtor.set_flags({NEGOTIATION: "false"})
        closed = debtor.say("sim")
    confirm((verified.engine, verified.next_state) == ("graph", NEGOTIATION), "the graph took legacy's code")
    confirm(
        closed.engine == "legacy" and closed.context["agreement"]["instalments"] == 3,
        "legacy closed the terms that the graph had offered",
    )


def _negotiate(settings: Settings, flag: str) -> list[Outcome]:
    with stage(settings, aloud=flag == "false") as debtor:
        debtor.set_flags({AUTH: flag, NEGOTIATION: flag})
        greeted = debtor.say("oi, recebi uma mensagem de vocês")
        lines = [f"meu código é {debtor.codes[-1]}", "perdi o emprego, tá difícil", "faço por 1.200", "sim"]
        return [greeted, *map(debtor.say, lines)]
