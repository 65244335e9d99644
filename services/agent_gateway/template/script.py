"""The scripted stand-in for a model: rules over the tools that it is offered and their real results."""

import json
import re
from contextlib import suppress
from decimal import Context, Decimal
from textwrap import shorten

from agent_gateway.template import prompts
from agent_gateway.template.sums import read_sum, work_out
from agent_gateway.wording import REFUND, YES, fold, invoice_ids, order_ids
from turnout.testing import ModelRequest, ToolCall

_LABEL = "[modelo roteirizado] "
_ASK_REFUND = "Qual é o número do pedido para o reembolso?"
_ASK_ORDER = "Qual é o número do pedido? Ele começa com PED."
_ASK_INVOICE = "Qual é o número da fatura? Ele começa com FAT."
_CONFIRM = "Quer que eu solicite o reembolso do pedido"
_TOPICS = {"orders": r"compr[ae]|produto|chegou|chega\b|order_id", "billing": r"pag[aou]|devo\b|invoice_id"}


class _Interruption(Exception):
    """The script cannot go on: it needs this call's result, or has this to say about one."""

    def __init__(self, reply: ToolCall | str) -> None:
        self.reply = reply


def reply(request: ModelRequest) -> ToolCall | str:
    turn = _Turn(request)
    if turn.task.startswith(prompts.CHOOSE):
        topics = (name for name, cue in _TOPICS.items() if re.search(cue, turn.said + turn.data))
        return next(topics, prompts.GENERAL)
    try:
        return _LABEL + turn.answer()
    except _Interruption as step:
        return _LABEL + step.reply if isinstance(step.reply, str) else step.reply


class _Turn:
    """Each request replays the turn from its start, taking the results so far in order."""

    def __init__(self, request: ModelRequest) -> None:
        roles = [message["role"] for message in request.messages]
        texts = [str(message.get("content") or "") for message in request.messages]
        now = max(at for at, role in enumerate(roles) if role == "user")
        self.prefix, _, self.task = texts[0].rpartition(prompts.TASK)
        self.data, self.text = "", texts[now]
        if self.text.startswith(prompts.DATA):
            self.data, _, self.text = self.text.partition("\n")
        self.said = fold(self.text)
        self._earlier = texts[1:now]
        self._asked = self._earlier[-1] if self._earlier else ""
        self._offered = {tool["function"]["name"] for tool in request.tools}
        self._results = (texts[at] for at in range(now, len(roles)) if roles[at] == "tool")

    def answer(self) -> str:
        if (result := self._spelt_out()) is not None:
            return result
        answers = [self._word(), self._refund() or self._order(), self._invoice(), self._sum()]
        own = shorten(self.prefix, 600, placeholder="…")
        return " ".join(filter(None, answers)) or f"Não tenho ferramenta para isso. Minhas instruções: {own}"

    def _spelt_out(self) -> str | None:
        """`stock {"sku": "A1"}` calls that tool, which lets an operator try one that no rule here knows."""
        call = re.fullmatch(r"([\w-]+) *(\{.*\})", self.text.strip(), re.DOTALL)
        if call and call[1] in self._offered:
            with suppress(json.JSONDecodeError):
                return self._call(call[1], **json.loads(call[2]))
        return None

    def _call(self, name: str, /, **arguments: object) -> str:
        if (result := next(self._results, None)) is None:
            raise _Interruption(ToolCall(name, arguments))
        return result

    def _named(self, noun: str) -> str:
        """The message, in which a bare number names what was just asked for."""
        bare = re.fullmatch(r"\W*(\d{1,12})\W*", self.said)
        return f"{noun[:3]}-{bare[1]}" if bare and noun in self._asked.casefold() else self.said

    def _word(self) -> str | None:
        if "word_length" not in self._offered or not re.search(r"letras|tamanho da palavra", self.said):
            return None
        word = re.search(r"palavra\W+([\w-]+)|([\w-]+)\W+tem quantas|([\w-]+)\W*$", self.text, re.IGNORECASE)
        return self._call("word_length", word=word[word.lastindex or 0]) if word else None

    def _refund(self) -> str | None:
        if "request_refund" not in self._offered:
            return None
        declines = re.search(rf"\b(?:nao|nem) (?:quero|precis).*{REFUND}", self.said)
        if declines or re.match(r"\W*nao\W*$", self.said):
            return "Tudo bem, não vou solicitar nada agora."
        orders = order_ids(self._named("pedido"))
        if _CONFIRM in self._asked and re.fullmatch(rf"(?:\W*{YES}\b){{1,3}}\W*", self.said):
            orders = order_ids(self._asked)
        elif not (re.search(REFUND, self.said) or (orders and _ASK_REFUND in self._asked)):
            return None
        elif not orders or re.search(r"\b(?:como|qual|quando|cade|status|prazo|se)\b", self.said):
            # A question about refunds, or an order that the customer did not name, is no request yet.
            known = orders or order_ids(self.data) or self._last_orders()
            return f"{_CONFIRM} {known[0]}?" if known else _ASK_REFUND
        return " ".join(self._call("request_refund", order_id=order, reason=self.text) for order in orders)

    def _order(self) -> str | None:
        orders = order_ids(self._named("pedido"))
        about = re.search(rf"pedido|entreg|encomenda|rastre|frete|itens|{_TOPICS['orders']}", self.said)
        if "look_up_order" not in self._offered or not (orders or about or order_ids(self.data)):
            return None
        items = bool(re.search(r"\bite(?:m|ns)\b|produtos", self.said))
        orders = orders or order_ids(self.data) or self._last_orders()
        found = [self._call("look_up_order", order_id=order, include_items=items) for order in orders]
        return " ".join(found) or _ASK_ORDER

    def _invoice(self) -> str | None:
        if "look_up_invoice" not in self._offered:
            return None
        invoices = invoice_ids(self._named("fatura"))
        if "request_refund" not in self._offered:  # billing, where every message is about an invoice
            given = re.findall(r'"(?:invoice|fatura)(?:_id)?": "([\w-]{1,64})"', self.data)
            invoices = invoices or given or invoice_ids(self.data) or invoice_ids(self._asked)
            if not invoices:
                return _ASK_INVOICE
        return " ".join(self._call("look_up_invoice", invoice_id=invoice) for invoice in invoices)

    def _sum(self) -> str | None:
        if "calculator" not in self._offered or (tree := read_sum(self.said)) is None:
            return None
        exact = Decimal(work_out(tree, self._calculate))
        wide = Context(prec=200)
        shown = wide.normalize(wide.quantize(exact, Decimal("1e-6"))) or exact
        number = f"{shown:f}".replace(".", ",")
        return f"O resultado é {'' if shown == exact else 'cerca de '}{number}."

    def _calculate(self, operation: str, a: str, b: str) -> str:
        result = self._call("calculator", operation=operation, a=a, b=b)
        if value := re.fullmatch(r"\S+ \S \S+ [=≈] (\S+)", result):
            return value[1]
        raise _Interruption(result)

    def _last_orders(self) -> list[str]:
        return next(filter(None, map(order_ids, reversed(self._earlier))), [])
