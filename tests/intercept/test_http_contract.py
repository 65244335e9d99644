"""What every HTTP adapter must do, with the real client and a real server."""

import socket
from contextlib import suppress
from functools import partial

import pytest

from tests.intercept.http_clients import CLIENTS
from tests.intercept.support import falling_back, intercepting, shadowed
from tests.library.support import turn
from turnout import Intercept, TurnEvent, TurnFailed, effect

LEAD = {"name": "Ana", "score": 1.0}


@pytest.fixture(params=CLIENTS)
def call(request):
    return CLIENTS[request.param]


@pytest.mark.parametrize("form", ["plain", "chunked", "gzip", "404"])
@pytest.mark.parametrize(("method", "body"), [("GET", None), ("POST", LEAD)])
def test_an_equal_request_gets_the_recorded_answer_whichever_client_sent_it(
    flag_on, provider, call, form, method, body
):
    ours, theirs = (
        partial(each, method, f"{provider.url}/{form}", body) for each in (call, CLIENTS["requests"])
    )
    for number, (graph, legacy) in enumerate([(ours, ours), (ours, theirs), (theirs, ours)], 1):
        outcome = falling_back(graph, legacy).dispatch(turn())
        assert outcome.message == f'{404 if form == "404" else 200} {{"n": {number}}}'
    assert len(provider.requests) == 3


def test_an_answer_in_an_encoding_that_only_the_first_client_reads_is_decoded(flag_on, provider, call):
    first, second = (partial(each, "GET", f"{provider.url}/zstd") for each in (CLIENTS["httpx"], call))
    assert falling_back(first, second).dispatch(turn()).message == '200 {"n": 1}'


def test_the_first_engine_sends_repeats_too_and_a_shadow_run_gets_them_in_order(in_shadow, provider, call):
    def twice():
        return " ".join(call(method, f"{provider.url}/leads") for method in ("POST", "POST", "HEAD", "GET"))

    assert shadowed(intercepting(twice, twice)).match
    assert len(provider.requests) == 4


def test_a_stream_passes_as_it_arrives_and_is_replayed_whole(flag_on, provider, call):
    pieces = []

    def stream():
        return call("GET", f"{provider.url}/held", arrived=lambda: (pieces.append(1), provider.go_on.set()))

    assert (
        falling_back(stream, lambda: call("GET", f"{provider.url}/held")).dispatch(turn()).message
        == '200 {"n": 1}'
    )
    assert len(pieces) >= 2


@pytest.mark.parametrize(
    "other", [{"body": {"name": "Bia"}}, {"body": LEAD, "headers": {"Authorization": "Bearer other"}}]
)
def test_another_write_is_never_sent_from_a_shadow_run_even_if_the_graph_swallows_that(
    in_shadow, provider, call, other
):
    def graph():
        with suppress(Exception):
            call("POST", f"{provider.url}/leads/42", **other)
        return "ok"

    event = shadowed(intercepting(graph, lambda: call("POST", f"{provider.url}/leads/42", LEAD) and "ok"))
    (difference,) = event.differences
    assert (event.match, difference.path, provider.requests) == (False, "unmarked", ["POST /leads/42"])
    for part in ("/leads/*", "@effect", "tests/intercept/http_clients.py:"):
        assert part in difference.graph
    assert difference.legacy.startswith(f"A write to {provider.url}/leads/*")


def test_a_fallback_may_write_elsewhere_but_not_where_the_graph_wrote(flag_on, provider, call):
    lead = partial(call, "POST", f"{provider.url}/leads")
    elsewhere = falling_back(lambda: lead(LEAD), lambda: call("POST", f"{provider.url}/notes"))
    assert elsewhere.dispatch(turn()).message == '200 {"n": 2}'
    with pytest.raises(TurnFailed, match="the graph had written there") as failure:
        falling_back(lambda: lead(LEAD), lambda: lead({"name": "Bia"})).dispatch(turn())
    assert [each.status for each in failure.value.effects] == ["performed", "refused"]
    assert provider.requests == ["POST /leads", "POST /notes", "POST /leads"]


def test_a_write_whose_answer_was_lost_is_not_sent_again(flag_on, provider, call):
    write = partial(call, "POST", f"{provider.url}/lost")
    with pytest.raises(TurnFailed) as failure:
        falling_back(write, write).dispatch(turn())
    assert ([each.status for each in failure.value.effects], provider.requests) == (
        ["in_doubt"],
        ["POST /lost"],
    )


def test_a_write_that_never_left_may_be_tried_again(flag_on, call):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        write = partial(call, "POST", f"http://127.0.0.1:{closed.getsockname()[1]}/leads")
        with pytest.raises(TurnFailed, match="legacy raised") as failure:
            falling_back(write, write).dispatch(turn())
    assert [each.status for each in failure.value.effects] == ["not_performed"]


def test_an_allowed_place_is_a_read(in_shadow, provider, call):
    search = partial(call, "POST", f"{provider.url}/search")
    app = intercepting(
        lambda: search({"q": "b"}) and search({"q": "a"}),
        lambda: search({"q": "a"}),
        Intercept(allow=[f"{provider.url}/search"]),
    )
    assert (shadowed(app).match, len(provider.requests)) == (True, 2)


def test_nothing_is_touched_outside_a_turn_inside_a_mark_or_for_another_dispatcher(flag_on, provider, call):
    write, events = partial(call, "POST", f"{provider.url}/leads"), []
    marked = effect(name="lead")(lambda: write())
    falling_back(marked, marked, observers=[events.append]).dispatch(turn())
    falling_back(write, write, intercept=False, observers=[events.append]).dispatch(turn())
    assert write() == '200 {"n": 4}'
    assert [event.unmarked for event in events if isinstance(event, TurnEvent)] == [(), ()]


def test_an_answer_past_the_limit_passes_through_and_is_asked_for_again(flag_on, provider, call, caplog):
    read = partial(call, "GET", f"{provider.url}/chunked")
    assert (
        falling_back(read, read, Intercept(max_recorded_bytes=5)).dispatch(turn()).message == '200 {"n": 2}'
    )
    assert "intercept.too_large" in caplog.text
