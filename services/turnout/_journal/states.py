"""The states of an effect in the journal, and every way from one to another."""

from enum import StrEnum, auto

from turnout._core.outcome import EffectStatus


class State(StrEnum):
    NOT_PERFORMED = auto()  # never tried, or every try certainly did nothing
    RUNNING = auto()  # a try is under way, and no earlier one can have worked
    RETRYING = auto()  # a try is under way, and an earlier one may have worked
    IN_DOUBT = auto()  # a try has ended, and nobody knows whether it worked
    TRIED_ELSEWHERE = auto()  # another delivery started it: only the store knows how it stands now
    PERFORMED = auto()
    PERFORMED_BEFORE = auto()  # a keyed effect of an earlier message, so this reply need not account for it


class Event(StrEnum):
    START = auto()
    SUCCEED = auto()
    FAIL = auto()  # it may have worked all the same
    DO_NOTHING = auto()  # `not_performed=` says so, or the function was never entered
    FIND_DOUBT = auto()  # the store has a try that may have worked
    FIND_NO_DOUBT = auto()  # the store says that no try has worked
    FIND_EARLIER_MESSAGE = auto()  # the store says that an earlier message performed it


TRANSITIONS: dict[State, dict[Event, State]] = {
    State.NOT_PERFORMED: {Event.START: State.RUNNING},
    State.IN_DOUBT: {Event.START: State.RETRYING},  # only an idempotent effect is started from here
    State.TRIED_ELSEWHERE: {Event.START: State.RETRYING},
    State.RUNNING: {
        Event.SUCCEED: State.PERFORMED,
        Event.FAIL: State.IN_DOUBT,
        Event.DO_NOTHING: State.NOT_PERFORMED,
        Event.FIND_DOUBT: State.RETRYING,
        Event.FIND_NO_DOUBT: State.RUNNING,
        Event.FIND_EARLIER_MESSAGE: State.PERFORMED_BEFORE,
    },
    State.RETRYING: {
        Event.SUCCEED: State.PERFORMED,
        Event.FAIL: State.IN_DOUBT,
        Event.DO_NOTHING: State.IN_DOUBT,
        Event.FIND_DOUBT: State.RETRYING,
        Event.FIND_NO_DOUBT: State.RUNNING,
        Event.FIND_EARLIER_MESSAGE: State.PERFORMED_BEFORE,
    },
    State.PERFORMED: {},
    State.PERFORMED_BEFORE: {},
}

# What hosts and the store are told. An effect is in doubt from its start until it is known to have ended.
STATUS: dict[State, EffectStatus] = {
    State.NOT_PERFORMED: "not_performed",
    State.RUNNING: "in_doubt",
    State.RETRYING: "in_doubt",
    State.IN_DOUBT: "in_doubt",
    State.TRIED_ELSEWHERE: "in_doubt",
    State.PERFORMED: "performed",
    State.PERFORMED_BEFORE: "performed",
}
