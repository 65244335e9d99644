"""The `@effect` and `@query` decorators."""

from __future__ import annotations

import functools
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType, MethodType
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar, cast, overload

from turnout._core.errors import TurnFailed
from turnout._core.outcome import EffectCall
from turnout._journal import advice
from turnout._journal.calls import Call, Deferred, Mark, NotPerformed, Same
from turnout._journal.run import Body, in_progress
from turnout._journal.scope import Scope, active_scope, current, inside
from turnout._privacy.checksums import sha256
from turnout._runtime.callers import BLOCKING, COOPERATIVE, Caller, finish, is_async
from turnout._runtime.copying import copy_data

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
F = TypeVar("F", bound=Callable[..., Any])

_golden_runs: list[object] = []
_stand_ins: list[Callable[[Call], Any]] = []


class Effect(Protocol[P, R_co]):
    """A function marked with `@effect`."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...

    def defer(self, *args: P.args, **kwargs: P.kwargs) -> EffectCall:
        """Describe the call for an outcome's `effects`. The dispatcher performs it after the engine ends."""

    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self: Effect[Concatenate[Any, Q], R], instance: object, owner: type, /) -> Effect[Q, R]: ...


@overload
def effect(function: Callable[P, R], /) -> Effect[P, R]: ...
@overload
def effect(
    *,
    name: str | None = None,
    ignore: Iterable[str] = (),
    key: Callable[..., object] | None = None,
    idempotent: bool = False,
    not_performed: NotPerformed | None = None,
    repeat: bool = False,
    same: Same | None = None,
) -> Callable[[Callable[P, R]], Effect[P, R]]: ...
def effect(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    ignore: Iterable[str] = (),
    key: Callable[..., object] | None = None,
    idempotent: bool = False,
    not_performed: NotPerformed | None = None,
    repeat: bool = False,
    same: Same | None = None,
) -> Any:
    """Mark a function that changes the world, so that a turn performs it at most once.

    Args:
        name: What calls are compared by. The default is the qualified name without its module.
        ignore: Parameters that do not tell calls apart: `self`, a client, text that a model wrote.
            "lead.note" is one part of an argument.
        key: Gets the arguments by keyword, and names an operation that happens once per conversation.
        idempotent: The function finds its own earlier work by `idempotency_key()`, so it may run again.
        not_performed: Gets an error or a result, and says whether the call certainly did nothing.
            An exception class, or a tuple of them, stands for a test of the error's type.
        repeat: Equal calls are each meant. They all run, and a later attempt claims them in order.
        same: Gets an earlier and a later call's JSON arguments, and says whether they are one call.
    """

    def mark(function: Callable[..., Any]) -> Any:
        marked = Mark(
            function,
            name=name,
            ignore=ignore,
            key=key,
            idempotent=idempotent,
            not_performed=not_performed,
            repeat=repeat,
            same=same,
        )
        is_method = next(iter(marked.signature.parameters), None) == "self"
        return _EffectMethod(marked) if is_method else _effect_function(marked)

    return mark if function is None else mark(function)


@overload
def query(function: F, /) -> F: ...
@overload
def query(*, name: str | None = None, ignore: Iterable[str] = ()) -> Callable[[F], F]: ...
def query(
    function: Callable[..., Any] | None = None, /, *, name: str | None = None, ignore: Iterable[str] = ()
) -> Any:
    """Mark a function that only reads but may answer differently next time: a model, the clock, a code.

    A later attempt at the same turn gets the recorded results. `name` and `ignore` are as for `effect`.
    """

    def mark(function: Callable[..., Any]) -> Any:
        return _wrap(Mark(function, name=name, ignore=ignore), _ask)

    return mark if function is None else mark(function)


@contextmanager
def golden_run() -> Iterator[None]:
    """While inside, an effect that is called outside a turn, on any thread, is refused."""
    _golden_runs.append(token := object())
    try:
        yield
    finally:
        _golden_runs.remove(token)


@contextmanager
def effects_replaced(stand_in: Callable[[Call], Any]) -> Iterator[None]:
    """While inside, no effect runs, on any thread: `stand_in` gets each call and gives its result."""
    _stand_ins.append(stand_in)
    try:
        yield
    finally:
        _stand_ins.remove(stand_in)


_Bind = Callable[[], Call]


async def _ask(mark: Mark, bind: _Bind, body: Body, caller: Caller) -> Any:
    scope = active_scope()
    return await (body() if scope.run is None else scope.run.query(bind(), body, scope, caller))


async def _do(mark: Mark, bind: _Bind, body: Body, caller: Caller) -> Any:
    if _stand_ins:
        return _stand_ins[-1](bind())
    scope = active_scope()
    if scope.run is not None:
        return await scope.run.effect(bind(), body, scope, caller)
    if _golden_runs:
        raise TurnFailed(
            f"{mark.name} was called outside a turn during a golden run, and was refused. "
            "If it runs on an executor or a bare thread, wrap the function in turnout.carry()."
        )
    if mark.key and current.get().run is not None:
        advice.key_after_the_turn(mark.name)
    elif in_progress:
        advice.outside_turn(mark.name)

    def key() -> str:
        return sha256(mark.name, str(bind().key))[:32] if mark.key else uuid.uuid4().hex

    with inside(Scope(None, (), functools.cache(key))):
        return await body()


def _wrap(mark: Mark, handle: Callable[..., Any], *instance: object) -> Callable[..., Any]:
    """A real function of the same kind and signature, since both engines' `@tool` inspect it."""
    function = mark.function

    def marked(*args: Any, **kwargs: Any) -> Any:
        async def body() -> Any:
            return function(*instance, *args, **kwargs)

        return finish(handle(mark, lambda: mark.bind((*instance, *args), kwargs), body, BLOCKING))

    async def marked_async(*args: Any, **kwargs: Any) -> Any:
        body = functools.partial(function, *instance, *args, **kwargs)
        return await handle(mark, lambda: mark.bind((*instance, *args), kwargs), body, COOPERATIVE)

    original = MethodType(function, *instance) if instance else function
    return functools.wraps(original)(marked_async if is_async(function) else marked)


def _effect_function(mark: Mark, *instance: object) -> Callable[..., Any]:
    function = _wrap(mark, _do, *instance)

    def defer(*args: Any, **kwargs: Any) -> EffectCall:
        args, kwargs = tuple(map(copy_data, args)), copy_data(kwargs)  # as they are now, like a direct call
        call = mark.bind((*instance, *args), kwargs)
        work = Deferred(call, functools.partial(function, *args, **kwargs))
        deferred = EffectCall(mark.name, call.args, "deferred", work)
        if run := active_scope().run:
            run.deferred.append(deferred)
        return deferred

    cast(Any, function).defer = defer
    return function


class _EffectMethod:
    """Binds `.defer` to the instance as well, which a plain function attribute would not be."""

    def __init__(self, mark: Mark) -> None:
        self._mark = mark
        self._function = _effect_function(mark)
        functools.update_wrapper(self, mark.function)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # pydantic takes any other object in a class's body for a field.
        return FunctionType

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self._function if instance is None else _effect_function(self._mark, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        # Looking like the function lets a decorator above this one see whether it is async.
        return getattr(self._function, name)
