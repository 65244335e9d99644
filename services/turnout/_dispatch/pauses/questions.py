"""Finds at start-up the nodes that ask for a person's answer, and the ways in which they would misread it."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

from turnout._core.errors import ConfigError
from turnout._dispatch.route import Route
from turnout._runtime import log


def check_questions(route: Route, nodes: Iterable[tuple[str, Any]]) -> None:
    """It sees a node's own code and that of its tools, not the functions that those call."""
    for name, node in nodes:
        where, askers = f'Node "{name}" of "{route.state}"', list(_askers(node.bound))
        is_middleware = "HumanInTheLoop" in name
        if not route.resumable:
            if askers or is_middleware:
                advice = "A turn that calls interrupt() will fail. Pass Route(resumable=True)."
                log.warn_once("route.may_interrupt", advice, state=route.state, node=name)
        elif is_middleware and not (route.on_interrupt and route.to_resume):
            raise ConfigError(
                f"{where} speaks in mappings, not in text. Give the route on_interrupt and to_resume."
            )
        elif route.to_resume is None and any(map(_takes_any_answer_for_yes, askers)):
            raise ConfigError(
                f'{where} tests the result of interrupt() for truth, but gets the customer\'s text: "no" is '
                "true. Compare it with a word, or turn it into True or False with Route(to_resume=...)."
            )


def _askers(step: Any) -> Iterator[FunctionType]:
    for part in (step, *getattr(step, "tools_by_name", {}).values()):
        for kind in ("func", "afunc", "coroutine"):
            function = getattr(part, kind, None)
            if (
                function
                and isinstance(function := inspect.unwrap(function), FunctionType)
                and _names(function)
            ):
                yield function


def _names(function: FunctionType) -> set[str]:
    """Those by which it refers to `interrupt`."""
    from langgraph.types import interrupt

    return {name for name in function.__code__.co_names if function.__globals__.get(name) is interrupt}


def _takes_any_answer_for_yes(function: FunctionType) -> bool:
    try:
        parts = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))))
    except (OSError, SyntaxError):  # it has no source, or is a lambda in the middle of a statement
        return False
    names = _names(function)

    def is_the_call(part: ast.AST | None) -> bool:
        return isinstance(part, ast.Call) and ast.unparse(part.func) in names

    answers = {
        ast.unparse(part.targets[0] if isinstance(part, ast.Assign) else part.target)
        for part in parts
        if isinstance(part, ast.Assign | ast.AnnAssign) and is_the_call(part.value)
    }
    tests = (part.test for part in parts if isinstance(part, ast.If | ast.IfExp))
    tested = (test.operand if isinstance(test, ast.UnaryOp) else test for test in tests)
    return any(is_the_call(each) or ast.unparse(each) in answers for each in tested)
