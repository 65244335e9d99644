import threading
from concurrent.futures import ThreadPoolExecutor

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


def on_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def on_a_pool(function):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function).result()


def shadowed(app, asked=None):
    events = []
    app.observe(events.append)
    app.dispatch(asked or turn())
    app.flush()
    (event,) = (event for event in events if isinstance(event, ShadowEvent))
    return event
