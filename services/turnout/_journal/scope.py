"""Which turn, and which marked call, the running code is inside."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from turnout._core.errors import TurnoutError
from turnout._runtime.callers import is_async

if TYPE_CHECKING:
    from turnout._journal.run import Run

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(slots=True)
class Scope:
    """`parents` are the ids of the marked calls in progress. `idempotency_key` is set inside an effect,
    and `operation` inside a keyed one. It is never changed; `frozen=True` would slow every turn.
    """

    run: Run | None
    parents: tuple[str, ...] = ()
    idempotency_key: Callable[[], str] | None = None
    operation: str | None = None


current: ContextVar[Scope] = ContextVar("turnout_scope", default=Scope(None))  # noqa: B039 - never changed
handed_over_by: ContextVar[Context] = ContextVar(
    "turnout_handed_over_by"
)  # set on threads that a turn follows


def values_along(variable: ContextVar[T | None]) -> Iterator[T]:
    """Its value here, and then on each thread that handed this work on, wherever it has one."""
    context: Context | None = copy_context()
    while context is not None:
        if (value := context.get(variable)) is not None:
            yield value
        context = context.get(handed_over_by)


def active_scope() -> Scope:
    """The scope that marked calls go by. A task that outlives its turn is outside any."""
    scope = current.get()
    run = scope.run
    if run is None or not run.ended:
        return scope
    parents = filter(None, map(run.journal.effects.get, scope.parents))
    return scope if any(parent.is_under_way for parent in parents) else Scope(None)


@contextmanager
def inside(scope: Scope) -> Iterator[None]:
    token = current.set(scope)
    try:
        yield
    finally:
        current.reset(token)


def idempotency_key() -> str:
    """Inside an effect, a name for this operation that is the same on every attempt at it.

    Send it to the provider, or look earlier work up by it.
    """
    key = current.get().idempotency_key
    if key is None:
        raise TurnoutError("idempotency_key() can only be called inside a function marked @effect.")
    return key()


def carry(function: Callable[P, T]) -> Callable[P, T]:
    """Bind `function` to the current turn, for executors and bare threads, which would drop its journal."""
    scope, context = current.get(), copy_context()

    @functools.wraps(function)
    def carried(*args: P.args, **kwargs: P.kwargs) -> T:
        return context.copy().run(function, *args, **kwargs)

    @functools.wraps(function)
    async def carried_async(*args: P.args, **kwargs: P.kwargs) -> Any:
        with inside(scope):
            return await cast(Any, function)(*args, **kwargs)

    return cast(Callable[P, T], carried_async) if is_async(function) else carried
