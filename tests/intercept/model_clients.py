"""Each provider's real client, as LangChain drives it. `CHATS` has those that are installed."""

import asyncio
import json
import operator
from functools import cache, reduce
from importlib.util import find_spec

from langchain_core.messages import AIMessage

from tests.intercept import model_wire as wire

KEY = "not-a-key"
TOOL = {
    "name": "charge",
    "description": "Charge an order.",
    "parameters": {
        "type": "object",
        "properties": {"order_id": {"type": "string"}, "note": {"type": "string"}},
    },
}
AWS = {"aws_access_key_id": "AKIDUMMY", "aws_secret_access_key": KEY, "region_name": "us-east-1"}
CLAUDE_AT_BEDROCK = "anthropic.claude-3-5-sonnet-20241022-v2:0"


def openai_chat(url, model="gpt-4o", **options):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(
        model=model, base_url=f"{url}/v1", api_key=KEY, max_retries=0, stream_usage=True, **options
    )


def openai_responses(url, **options):
    return openai_chat(url, use_responses_api=True, **options)


def anthropic(url, **options):
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(model="claude-sonnet-4-5", base_url=url, api_key=KEY, max_retries=0, **options)


def ollama(url, **options):
    from langchain_ollama import ChatOllama

    return ChatOllama(model="llama3.1", base_url=url, **options)


def gemini(url, **options):
    from langchain_google_genai import ChatGoogleGenerativeAI

    return ChatGoogleGenerativeAI(
        model="gemini-2.5-flash", base_url=url, api_key=KEY, vertexai=False, max_retries=1, **options
    )


@cache
def bedrock_client(url):
    import boto3
    from botocore.config import Config

    return boto3.client(
        "bedrock-runtime", endpoint_url=url, config=Config(retries={"max_attempts": 0}), **AWS
    )


def bedrock_converse(url, **options):
    from langchain_aws import ChatBedrockConverse

    return ChatBedrockConverse(model=CLAUDE_AT_BEDROCK, endpoint_url=url, **AWS, **options)


def bedrock_invoke(url, **options):
    from langchain_aws import ChatBedrock

    return ChatBedrock(model=CLAUDE_AT_BEDROCK, endpoint_url=url, **AWS, **options)


_PACKAGES = {
    openai_chat: "langchain_openai",
    openai_responses: "langchain_openai",
    anthropic: "langchain_anthropic",
    ollama: "langchain_ollama",
    gemini: "langchain_google_genai",
    bedrock_converse: "langchain_aws",
    bedrock_invoke: "langchain_aws",
}
CHATS = {chat.__name__: chat for chat, package in _PACKAGES.items() if find_spec(package)}


async def _astream(chat, messages):
    return reduce(operator.add, [chunk async for chunk in chat.astream(messages)])


WAYS = {
    "invoke": lambda chat, messages: chat.invoke(messages),
    "stream": lambda chat, messages: reduce(operator.add, chat.stream(messages)),
    "ainvoke": lambda chat, messages: asyncio.run(chat.ainvoke(messages)),
    "astream": lambda chat, messages: asyncio.run(_astream(chat, messages)),
}


def text_of(message: AIMessage):
    blocks = [message.content] if isinstance(message.content, str) else message.content
    return "".join(block if isinstance(block, str) else block.get("text", "") for block in blocks)


def summary(message: AIMessage):
    usage = message.usage_metadata
    calls = [(call["name"], call["args"]) for call in message.tool_calls]
    return json.dumps([text_of(message), calls, usage["input_tokens"], usage["output_tokens"]])


def summary_of_answer(number):
    return json.dumps([f"Olá {number}", [("charge", wire.ARGUMENTS)], wire.READ, wire.WRITTEN])
