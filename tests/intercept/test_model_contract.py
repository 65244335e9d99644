"""What every model dialect must do, with the provider's real SDK and a scripted server."""

import itertools
import json
from contextlib import suppress
from functools import cache, partial

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.intercept import model_clients as clients
from tests.intercept.model_server import Models
from tests.intercept.support import falling_back, intercepting, shadowed
from tests.library.support import turn

USER = [{"role": "user", "content": "oi"}]
TIMEOUTS = itertools.count(60)


@pytest.fixture(scope="module")
def server():
    with Models() as running:
        yield running


@pytest.fixture
def models(server):
    server.requests, server.faults, server.compresses = [], [], False
    return server


def replayed(first, second):
    return falling_back(first, second).dispatch(turn()).message


@pytest.mark.parametrize("name", clients.CHATS)
@pytest.mark.parametrize("ways", ["invoke astream", "stream ainvoke", "astream stream", "ainvoke invoke"])
def test_one_answer_serves_plain_and_streamed_calls_with_its_tool_calls_and_usage(
    flag_on, models, name, ways
):
    def asking(way):
        # An async client belongs to one event loop, and LangChain shares one between equal settings.
        options = {"timeout": next(TIMEOUTS)} if name.startswith(("openai", "anthropic")) else {}
        chat = clients.CHATS[name](models.url, **options).bind_tools([clients.TOOL])
        return lambda: clients.summary(clients.WAYS[way](chat, "oi"))

    assert replayed(*map(asking, ways.split())) == clients.summary_of_answer(1)
    assert len(models.requests) == 1


def openai_chat(url, stream):
    import openai

    api, asked = openai.OpenAI(base_url=url, api_key="k").chat.completions, {"model": "m", "messages": USER}
    asked["tools"] = [{"type": "function", "function": clients.TOOL}]
    if not stream:
        return api.create(**asked).to_dict()
    return [
        chunk.to_dict() for chunk in api.create(**asked, stream=True, stream_options={"include_usage": True})
    ]


def openai_responses(url, stream):
    import openai

    api = openai.OpenAI(base_url=url, api_key="k").responses
    asked = {"model": "m", "input": "oi", "tools": [{"type": "function", **clients.TOOL}]}
    if not stream:
        return api.create(**asked).to_dict()
    with api.stream(**asked) as events:
        return [events.get_final_response().output_text]


def anthropic(url, stream):
    import anthropic

    api = anthropic.Anthropic(base_url=url, api_key="k").messages
    asked = {
        "model": "m",
        "max_tokens": 9,
        "messages": USER,
        "tools": [{"name": "charge", "input_schema": {}}],
    }
    if not stream:
        return api.create(**asked).model_dump(exclude_none=True)
    with api.stream(**asked) as events:
        return events.get_final_message().model_dump(exclude_none=True)


def converse(url, stream):
    client, tool = clients.bedrock_client(url), {"toolSpec": {"name": "charge", "inputSchema": {"json": {}}}}
    asked = {"messages": [{"role": "user", "content": [{"text": "oi"}]}], "toolConfig": {"tools": [tool]}}
    if stream:
        return list(client.converse_stream(modelId=clients.CLAUDE_AT_BEDROCK, **asked)["stream"])
    return client.converse(modelId=clients.CLAUDE_AT_BEDROCK, **asked) | {"ResponseMetadata": None}


def invoke(url, stream, body=None):
    body = body or {
        "anthropic_version": "bedrock-2023-05-31",
        "messages": USER,
        "tools": [{"name": "charge"}],
    }
    client, asked = (
        clients.bedrock_client(url),
        {"modelId": clients.CLAUDE_AT_BEDROCK, "body": json.dumps(body)},
    )
    if not stream:
        return json.load(client.invoke_model(**asked)["body"])
    return [
        json.loads(each["chunk"]["bytes"])
        for each in client.invoke_model_with_response_stream(**asked)["body"]
    ]


def ollama(url, stream):
    import ollama

    tools = [{"type": "function", "function": clients.TOOL}]
    got = ollama.Client(url).chat("m", USER, tools=tools, stream=stream)
    return [each.model_dump() for each in got] if stream else got.model_dump()


def gemini(url, stream):
    """Google's SDK cannot be installed beside the pinned packages. `make test-crewai-versions` plays it."""
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    body = {"contents": [{"parts": [{"text": "oi"}]}], "tools": [{"functionDeclarations": [clients.TOOL]}]}
    got = http().post(f"{url}/v1beta/models/m:{method}", json=body)
    return [json.loads(line[6:]) for line in got.iter_lines() if line] if stream else got.json()


@cache
def http():
    return httpx.Client()


@pytest.fixture(params=[openai_chat, openai_responses, anthropic, converse, invoke, ollama, gemini])
def sdk(request, models):
    return lambda stream: json.dumps(request.param(models.url, stream), sort_keys=True)


def test_a_stream_becomes_the_very_answer_that_the_provider_gives_plainly(flag_on, models, sdk):
    plain = sdk(stream=False)
    models.requests.clear()
    assert replayed(partial(sdk, stream=True), partial(sdk, stream=False)) == plain
    assert len(models.requests) == 1


def test_a_plain_answer_becomes_a_stream_that_the_sdk_reads(flag_on, models, sdk):
    streamed = replayed(partial(sdk, stream=False), partial(sdk, stream=True))
    assert (json.dumps("Olá 1") in streamed, len(models.requests)) == (True, 1)


@pytest.mark.parametrize("fault", ["cut", "short", "error"])
def test_a_broken_stream_is_never_replayed_and_its_retry_is(flag_on, models, sdk, fault):
    def try_to_stream():
        with suppress(Exception):
            sdk(stream=True)

    for tries in (1, 2):
        models.requests, models.faults = [], [fault]
        answer = replayed(lambda n=tries: [try_to_stream() for _ in range(n)], partial(sdk, stream=False))
        assert (json.dumps("Olá 2") in answer, len(models.requests)) == (True, 2)


@pytest.mark.parametrize(
    ("path", "body", "last"),
    [
        ("/chat/completions", {"messages": USER}, "[DONE]"),
        ("/responses", {"input": "oi"}, '"completed", "output"'),
        ("/v1/messages", {"messages": USER}, '{"type": "message_stop"}'),
        ("/api/chat", {"messages": USER}, '"done": true'),
    ],
)
def test_a_stream_that_was_closed_after_its_last_event_is_a_full_answer(flag_on, models, path, body, last):
    def read_no_further():
        with http().stream("POST", models.url + path, json=body | {"model": "m", "stream": True}) as got:
            next(line for line in got.iter_lines() if last in line)

    models.faults = ["open"]
    plain = partial(http().post, models.url + path, json=body | {"model": "m", "stream": False})
    assert json.dumps("Olá 1") in replayed(read_no_further, lambda: plain().text)


def test_a_caller_that_did_not_ask_for_usage_gets_no_chunk_without_choices(flag_on, models):
    import openai

    create = partial(
        openai.OpenAI(base_url=models.url, api_key="k").chat.completions.create, model="m", messages=USER
    )
    text = lambda: "".join(chunk.choices[0].delta.content or "" for chunk in create(stream=True))  # noqa: E731
    assert replayed(create, text) == "Olá 1"


def test_an_answer_in_zstd_is_replayed(flag_on, models):
    models.compresses = True
    assert "Ol\\u00e1 1" in replayed(
        partial(anthropic, models.url, False), lambda: json.dumps(anthropic(models.url, True))
    )


def test_another_family_at_bedrock_is_replayed_only_in_its_own_form(flag_on, models):
    plain, stream = (lambda s=s: str(invoke(models.url, s, {"prompt": "oi"})) for s in (False, True))
    for graph, legacy, requests in [(plain, plain, 1), (stream, stream, 1), (plain, stream, 2)]:
        models.requests.clear()
        replayed(graph, legacy)
        assert len(models.requests) == requests


def test_embeddings_and_token_counts_are_replayed(flag_on, models):
    import anthropic
    import ollama
    import openai

    embed = partial(openai.OpenAI(base_url=models.url, api_key="k").embeddings.create, model="m")
    packed = lambda: str(embed(input="oi").data[0].embedding)  # noqa: E731
    numbers = lambda: str(embed(input=["oi"], encoding_format="float").data[0].embedding)  # noqa: E731
    assert (replayed(packed, numbers), replayed(numbers, packed)) == ("[1.0, 0.5]", "[2.0, 0.5]")
    messages = anthropic.Anthropic(base_url=models.url, api_key="k").messages
    count = lambda: str(messages.count_tokens(model="m", messages=USER).input_tokens)  # noqa: E731
    local = lambda text: lambda: str(ollama.Client(models.url).embed("m", text).embeddings)  # noqa: E731
    assert (replayed(count, count), replayed(local("oi"), local(["oi"]))) == ("3", "[[4.0, 0.5]]")
    asked = {"model": "m", "input": "oi"}  # CrewAI counts before each call to OpenAI
    count = lambda: http().post(f"{models.url}/v1/responses/input_tokens", json=asked).text  # noqa: E731
    before = len(models.requests)
    assert "input_tokens" in replayed(count, count)
    assert len(models.requests) == before + 1


CHAT, MESSAGES, GEMINI = "/chat/completions", "/v1/messages", "/models/m:generateContent"
CACHED = {"type": "text", "text": "Be kind.", "cache_control": {"type": "ephemeral"}}


def calling(arguments, **more):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": arguments}}
    return {"messages": [{"role": "assistant", "tool_calls": [call], **more}]}


def gemini_call(**args):
    return {"contents": [{"parts": [{"functionCall": {"name": "f", "args": args}}]}]}


@pytest.mark.parametrize(
    ("path", "one", "other", "equal"),
    [
        (CHAT, {"max_tokens": 9}, {"max_completion_tokens": 9}, True),
        (CHAT, {"stop": "x", "n": 1, "tool_choice": "auto", "seed": None}, {"stop": ["x"]}, True),
        (CHAT, calling('{"a":1}', content=None), calling('{"a": 1}', content=""), True),
        (CHAT, {"messages": [{"role": "tool", "name": "f"}]}, {"messages": [{"role": "tool"}]}, True),
        (CHAT, {"messages": [{"role": "user", "name": "Ana"}]}, {"messages": [{"role": "user"}]}, False),
        (CHAT, {"messages": [{"role": "system"}]}, {"messages": [{"role": "developer"}]}, False),
        (CHAT, calling('{"a": null}'), calling("{}"), False),
        (CHAT, {"temperature": 0}, {}, False),
        (CHAT, {"stop": ["x"]}, {}, False),
        (CHAT, {"tool_choice": "required"}, {}, False),
        (CHAT, {"web_search_options": {}}, {}, False),
        ("/responses", {"input": "oi"}, {"input": [{"type": "message", **USER[0]}]}, True),
        ("/responses", {"input": "oi", "previous_response_id": "r"}, {"input": "oi"}, False),
        (MESSAGES, {"system": [CACHED], "stop_sequences": []}, {"system": "Be kind."}, True),
        (MESSAGES, {"stop_sequences": ["x"]}, {}, False),
        (
            GEMINI,
            {"contents": [], "generation_config": {"top_k": 1}},
            {"contents": [], "generationConfig": {"topK": 1}},
            True,
        ),
        (GEMINI, gemini_call(order_id=1), gemini_call(orderId=1), False),
        ("/api/chat", {"options": {"seed": None}, "keep_alive": 5}, {"tools": []}, True),
        ("/api/chat", {"options": {"seed": 0}}, {}, False),
    ],
)
def test_requests_are_equal_only_if_they_ask_the_same(flag_on, models, path, one, other, equal):
    def asking(fields):
        return lambda: http().post(models.url + path, json={"model": "m", "messages": USER} | fields).text

    replayed(asking(one), asking(other))
    assert len(models.requests) == (1 if equal else 2)


@pytest.mark.parametrize(("key", "requests"), [("k", 1), ("other", 2)])
def test_a_key_names_the_account_wherever_it_is_put(flag_on, models, key, requests):
    post = partial(http().post, models.url + GEMINI, json={"contents": []})
    replayed(partial(post, headers={"x-goog-api-key": "k"}), lambda: post(params={"key": key}).text)
    assert len(models.requests) == requests


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/responses", {"model": "m", "input": "oi", "conversation": "conv_1"}),
        ("/model/refunds/invoke", {"input": "oi"}),
        ("/api/chat", {"messages": USER}),
    ],
)
def test_what_may_change_something_is_a_write(in_shadow, models, path, body):
    event = shadowed(intercepting(lambda: http().post(models.url + path, json=body).text, lambda: "ok"))
    assert ([each.path for each in event.differences], models.requests) == (["unmarked"], [])


def test_prompts_are_compared_with_prompts_and_not_with_token_counts(in_shadow, models):
    def asking(*calls):
        bodies = [(path, {"model": "m", "messages": USER, "system": system}) for path, system in calls]
        return lambda: [http().post(models.url + path, json=body) for path, body in bodies] and "ok"

    legacy = asking((f"{MESSAGES}/count_tokens", "a"), (MESSAGES, "a"))
    assert shadowed(intercepting(asking((MESSAGES, "b")), legacy)).request_difference.path == "model.system"


_NAMES = "messages input contents content role type choices delta message output candidates"
_NAMES += " parts done error stream tool_calls tools system index"
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | st.sampled_from(["", "text", "message_stop", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_NAMES.split()), inner, max_size=4)
    ),
    max_leaves=8,
)
PATHS = [
    CHAT,
    "/responses",
    "/embeddings",
    MESSAGES,
    GEMINI,
    "/model/m/converse-stream",
    "/model/m/invoke",
    "/api/chat",
]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(PATHS), JUNK, JUNK, st.sampled_from(["%s", "data: %s\n\ndata: [DONE]\n\n", "%s\n{"]))
def test_a_malformed_request_or_answer_never_raises_out_of_the_hook(flag_on, path, asked, answered, form):
    fields = dict.fromkeys(["model", "messages", "input", "contents", "anthropic_version", "stream"], asked)
    client = httpx.Client(
        transport=httpx.MockTransport(lambda _: httpx.Response(200, text=form % json.dumps(answered)))
    )
    ask = lambda: str(client.post(f"http://127.0.0.1{path}", content=json.dumps(fields)).status_code)  # noqa: E731
    assert replayed(ask, ask) == "200"


def test_a_body_of_any_depth_is_sent(flag_on):
    client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json={})))

    def ask():
        for depth in range(900, 1010, 3):
            client.post(f"http://127.0.0.1{CHAT}", content=f'{{"messages": {"[" * depth}{"]" * depth}}}')
        return "sent"

    assert intercepting(ask, str).dispatch(turn()).message == "sent"
