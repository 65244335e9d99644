"""What each provider sends for a text and perhaps a tool call: (the plain answer, the stream's frames).

Written apart from the library's dialects. The providers' own SDKs read both forms in the tests.
"""

import base64
import json
import struct
import zlib

ARGUMENTS = {"order_id": "A-1", "note": "três\nvezes"}
READ, WRITTEN = 11, 7


def halves(text):
    return [text[:3], text[3:]]


def server_sent(events, end="\n"):
    return [
        (
            (f"event: {each['type']}{end}" if "type" in each else "") + f"data: {json.dumps(each)}{end}{end}"
        ).encode()
        for each in events
    ]


def amazon(kind, payload, message_type="event"):
    named = {f":{message_type}-type": kind, ":message-type": message_type}
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    content = headers + json.dumps(payload | {"p": "abcdefgh"}).encode()
    frame = struct.pack(">II", len(content) + 16, len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + content
    return frame + struct.pack(">I", zlib.crc32(frame))


def chat(text, tool):
    head = {"id": "chatcmpl-1", "created": 1, "model": "scripted"}
    usage = {"prompt_tokens": READ, "completion_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
    message, finish = {"role": "assistant", "content": text}, "tool_calls" if tool else "stop"
    deltas = [{"role": "assistant", "content": ""}, *({"content": half} for half in halves(text))]
    if tool:
        call = {"id": "call_1", "type": "function", "function": {"name": tool, "arguments": ""}}
        message["tool_calls"] = [call | {"function": {"name": tool, "arguments": json.dumps(ARGUMENTS)}}]
        pieces = [call, *({"function": {"arguments": half}} for half in halves(json.dumps(ARGUMENTS)))]
        deltas += ({"tool_calls": [piece | {"index": 0}]} for piece in pieces)
    chunks = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else finish}], "usage": None}
        for delta in [*deltas, {}]
    ]
    chunks = [
        head | {"object": "chat.completion.chunk"} | each
        for each in [*chunks, {"choices": [], "usage": usage}]
    ]
    choice = {"index": 0, "message": message, "finish_reason": finish}
    plain = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return plain, [*server_sent(chunks), b"data: [DONE]\n\n"]


def responses(text, tool):
    part = {"type": "output_text", "text": text, "annotations": []}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    call = {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": tool,
        "arguments": json.dumps(ARGUMENTS),
    }
    usage = {"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "error": None}
    head |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    plain = head | {"status": "completed", "output": [said, call] if tool else [said], "usage": usage}
    first, second = (
        {"output_index": 0, "item_id": "msg_1", "content_index": 0},
        {"output_index": 1, "item_id": "fc_1"},
    )
    calling = [
        ("output_item.added", {"output_index": 1, "item": call | {"arguments": ""}}),
        *(("function_call_arguments.delta", second | {"delta": half}) for half in halves(call["arguments"])),
        ("output_item.done", {"output_index": 1, "item": call}),
    ]
    events = [
        ("created", {"response": head | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": said | {"content": []}}),
        ("content_part.added", first | {"part": part | {"text": ""}}),
        *(("output_text.delta", first | {"delta": half, "logprobs": []}) for half in halves(text)),
        ("output_text.done", first | {"text": text, "logprobs": []}),
        ("output_item.done", {"output_index": 0, "item": said}),
        *(calling if tool else ()),
        ("completed", {"response": plain}),
    ]
    return plain, server_sent(
        {"type": f"response.{kind}", "sequence_number": number, **event}
        for number, (kind, event) in enumerate(events)
    )


def _anthropic_events(text, tool):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted"}
    thought = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
    call = {"type": "tool_use", "id": "toolu_1", "name": tool, "input": ARGUMENTS}
    blocks = [
        (
            {"type": "text", "text": text},
            {"text": ""},
            [{"type": "text_delta", "text": half} for half in halves(text)],
        )
    ]
    if tool:
        thinking = [{"type": "thinking_delta", "thinking": half} for half in halves(thought["thinking"])]
        signing = {"type": "signature_delta", "signature": thought["signature"]}
        writing = [
            {"type": "input_json_delta", "partial_json": half} for half in halves(json.dumps(ARGUMENTS))
        ]
        blocks = [
            (thought, {"thinking": "", "signature": ""}, [*thinking, signing]),
            *blocks,
            (call, {"input": {}}, writing),
        ]
    end = {"stop_reason": "tool_use" if tool else "end_turn", "stop_sequence": None}
    start = head | {"content": [], "stop_reason": None, "usage": {"input_tokens": READ, "output_tokens": 0}}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, (block, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", "index": index})
    usage = {"input_tokens": READ, "output_tokens": WRITTEN}
    events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
    return head | end | {"content": [block for block, _, _ in blocks], "usage": usage}, events


def anthropic(text, tool):
    plain, events = _anthropic_events(text, tool)
    return plain, server_sent(events)


def invoke(text, tool):
    plain, events = _anthropic_events(text, tool)
    events[-1]["amazon-bedrock-invocationMetrics"] = {"inputTokenCount": READ, "outputTokenCount": WRITTEN}
    return plain, [
        amazon("chunk", {"bytes": base64.b64encode(json.dumps(each).encode()).decode()}) for each in events
    ]


def converse(text, tool):
    call, first, second = (
        {"toolUseId": "t-1", "name": tool},
        {"contentBlockIndex": 0},
        {"contentBlockIndex": 1},
    )
    end = {"stopReason": "tool_use" if tool else "end_turn"}
    usage = {"inputTokens": READ, "outputTokens": WRITTEN, "totalTokens": READ + WRITTEN}
    metadata = {"usage": usage, "metrics": {"latencyMs": 1}}
    calling = [
        ("contentBlockStart", second | {"start": {"toolUse": call}}),
        *(
            ("contentBlockDelta", second | {"delta": {"toolUse": {"input": half}}})
            for half in halves(json.dumps(ARGUMENTS))
        ),
        ("contentBlockStop", second),
    ]
    events = [
        ("messageStart", {"role": "assistant"}),
        *(("contentBlockDelta", first | {"delta": {"text": half}}) for half in halves(text)),
        ("contentBlockStop", first),
        *(calling if tool else ()),
        ("messageStop", end),
        ("metadata", metadata),
    ]
    content = [{"text": text}, {"toolUse": call | {"input": ARGUMENTS}}][: 2 if tool else 1]
    plain = {"output": {"message": {"role": "assistant", "content": content}}} | end | metadata
    return plain, [amazon(*event) for event in events]


def gemini(text, tool):
    def answer(*parts, **candidate):
        return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, "index": 0, **candidate}]}

    calls = [{"functionCall": {"name": tool, "args": ARGUMENTS}, "thoughtSignature": "c2ln"}] if tool else []
    usage = {"promptTokenCount": READ, "candidatesTokenCount": WRITTEN, "totalTokenCount": READ + WRITTEN}
    last = answer(*calls or [{"text": ""}], finishReason="STOP") | {"usageMetadata": usage}
    plain = answer({"text": text}, *calls, finishReason="STOP") | {"usageMetadata": usage}
    return plain, server_sent([*(answer({"text": half}) for half in halves(text)), last], "\r\n")


def ollama(text, tool):
    def line(content, **more):
        return {
            "model": "scripted",
            "message": {"role": "assistant", "content": content, **more},
            "done": False,
        }

    calls = {"tool_calls": [{"function": {"name": tool, "arguments": ARGUMENTS}}]} if tool else {}
    end = {"done": True, "done_reason": "stop", "prompt_eval_count": READ, "eval_count": WRITTEN}
    lines = [*map(line, halves(text)), line("", **calls), line("") | end]
    return line(text, **calls) | end, [json.dumps(each).encode() + b"\n" for each in lines]


_OVERLOADED = {"message": "Overloaded", "code": 503}
_THROTTLED = amazon("throttlingException", {"message": "Overloaded"}, "exception")
ERROR_FRAMES = {
    chat: server_sent([{"error": _OVERLOADED}])[0],
    responses: server_sent([{"type": "error", **_OVERLOADED}])[0],
    anthropic: server_sent([{"type": "error", "error": _OVERLOADED}])[0],
    gemini: server_sent([{"error": _OVERLOADED}])[0],
    invoke: _THROTTLED,
    converse: _THROTTLED,
    ollama: b'{"error": "Overloaded"}\n',
}
