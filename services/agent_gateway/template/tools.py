"""The template agent's tools. Their docstrings are what the model reads."""

import logging
import re
from collections.abc import Callable
from decimal import Context, Decimal, Inexact
from functools import partial
from typing import Annotated, Any, Literal

import httpx
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime
from pydantic import Field

from agent_gateway.guardrails.personal import mask_personal
from agent_gateway.template.orders import Orders
from agent_gateway.template.refunds import Refunds
from agent_gateway.template.samples import sample_invoice
from agent_gateway.wording import fold, invoice_ids, order_ids
from turnout import Turn
from turnout.hosting import in_thread

NAMES = ("look_up_order", "look_up_invoice", "request_refund", "calculator", "word_length")
SECONDS = 5.0
MAX_CHARACTERS = 1500

_CUT = f" [saída cortada em {MAX_CHARACTERS} caracteres]"
_UNCERTAIN = (
    "Resultado incerto: não sei se a solicitação de reembolso foi registrada. Pedir de novo não a duplica."
)
_UNFINISHED = "Resultado incerto: a ferramenta não concluiu, e não sei se ela chegou a fazer algo."
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_Operand = Annotated[Decimal, Field(max_digits=60, description="Número com ponto decimal, como 1234.5")]
_OrderId = Annotated[str, Field(description="Número do pedido, como PED-000123")]
_log = logging.getLogger(__name__)


def may_act(name: str) -> bool:
    """Whether a tool may change something. Nothing is known of an operator's own, so it may."""
    return name == "request_refund" or name not in NAMES


def build_tools(orders: Orders, refunds: Refunds) -> list[BaseTool]:
    def find_order(given: str, *, items: bool = False) -> tuple[str, dict[str, Any]]:
        if not re.fullmatch(r"ped[- ]?[0-9]{1,12}", fold(given).strip()):
            raise ToolException("Número de pedido inválido. O formato é PED-000123.")
        (order_id,) = order_ids(given)
        try:
            order = orders.get(get_runtime(Turn).context.key.tenant_id, order_id, items=items)
        except (httpx.HTTPError, ValueError, AttributeError) as error:
            _log.error("The order service failed with %s. Check ERP_BASE_URL.", type(error).__name__)
            raise ToolException(
                "O sistema de pedidos está indisponível. Tente de novo mais tarde."
            ) from error
        if order is None:
            raise ToolException(f"Pedido {order_id} não encontrado.")
        return order_id, order

    @tool
    def look_up_order(
        order_id: _OrderId,
        include_items: Annotated[bool, Field(description="Só se o cliente perguntar pelos itens")] = False,
    ) -> str:
        """Consulta um pedido. Use quando o cliente perguntar pela situação, entrega ou itens de um pedido."""
        order_id, order = find_order(order_id, items=include_items)
        return f"Pedido {order_id}: {mask_personal(_in_words(order), {'code'})}."

    @tool
    def request_refund(order_id: _OrderId, reason: Annotated[str, Field(description="O motivo")] = "") -> str:
        """Registra uma solicitação de reembolso. Use só quando o cliente pedir o reembolso desse pedido."""
        order_id, _ = find_order(order_id)
        protocol = refunds.request(get_runtime(Turn).context.key, order_id, reason)
        return f"Solicitação de reembolso do pedido {order_id} registrada para análise, protocolo {protocol}."

    return [look_up_order, look_up_invoice, request_refund, calculator, word_length]


@tool
def look_up_invoice(
    invoice_id: Annotated[str, Field(description="Número da fatura, como FAT-000123", max_length=64)],
) -> str:
    """Consulta uma fatura. Use quando o cliente perguntar pelo valor, vencimento ou situação dela."""
    invoice_id = next(iter(invoice_ids(invoice_id)), "")
    invoice = sample_invoice(get_runtime(Turn).context.key.tenant_id, invoice_id)
    if invoice is None:
        raise ToolException("Fatura não encontrada nos dados de exemplo. O formato do número é FAT-000123.")
    return f"Fatura {invoice_id}: {_in_words(invoice)}."


@tool
def calculator(operation: Literal["add", "subtract", "multiply", "divide"], a: _Operand, b: _Operand) -> str:
    """Faz uma operação com dois números. Use em toda conta: uma chamada por operação, pela precedência."""
    if operation == "divide" and not b:
        raise ToolException("Não é possível dividir por zero.")
    arithmetic = Context(prec=40)
    result = arithmetic.normalize(arithmetic.plus(getattr(arithmetic, operation)(a, b)))
    return f"{a:f} {_SIGNS[operation]} {b:f} {'≈' if arithmetic.flags[Inexact] else '='} {result:f}"


@tool
def word_length(word: Annotated[str, Field(description="A palavra, sem aspas")]) -> str:
    """Conta as letras de uma palavra. Use quando perguntarem o tamanho de uma palavra."""
    count = sum(map(str.isalpha, word))
    return f'Tem {count} {"letra" if count == 1 else "letras"} a palavra "{word}".'


def bounded(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> ToolMessage:
    """Run one call for a `ToolNode`: within the time limit, with any error as text, and cut to size.

    A `ToolException` says that the tool did nothing, and its text is for the model and the customer.
    """
    name, status = request.tool_call["name"], "error"
    doubt = _UNCERTAIN if name == "request_refund" else _UNFINISHED if may_act(name) else None
    try:
        answer = in_thread(partial(execute, request), may_hang=True).result(SECONDS)
        text, status = answer.text, answer.status
    except ToolException as problem:
        text = str(problem)
    except TimeoutError:
        text = doubt or f"A consulta não respondeu em {SECONDS:g} s. Tente de novo mais tarde."
    except Exception as error:  # noqa: BLE001 - only the type: its text can quote the customer
        _log.error("The tool %s failed with %s.", name, type(error).__name__)
        text = doubt or "A consulta falhou. Tente de novo mais tarde."
    if len(text) > MAX_CHARACTERS:
        text = text[: MAX_CHARACTERS - len(_CUT)] + _CUT
    return ToolMessage(str(text), name=name, tool_call_id=request.tool_call["id"], status=status)


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_in_words(item)}" for name, item in value.items())
    return f"({'; '.join(map(_in_words, value))})" if isinstance(value, list) else str(value)
