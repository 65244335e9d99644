from tests.library.support import crash, dispatcher, says, turn
from turnout import ShadowEvent


def answering(function):
    return lambda _: {"outcome": function()}


def intercepting(graph, legacy, intercept=True, **options):
    """A dispatcher whose engines each reply with what a function of no arguments returns."""
    return dispatcher(answering(graph), legacy=lambda _: legacy(), intercept=intercept, **options)


def falling_back(graph, legacy, intercept=True, **options):
    return dispatcher(
        answering(graph), crash, says(), legacy=lambda _: legacy(), intercept=intercept, **options
    )


def shadowed(app, asked=None):
    events = []
    app.observe(events.append)
    app.dispatch(asked or turn())
    app.flush()
    (event,) = (event for event in events if isinstance(event, ShadowEvent))
    return event
