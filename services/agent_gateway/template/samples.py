"""Made-up orders and invoices. Each says that it is a sample."""

from service_commons.sandbox import Request, Response, Sandbox

TENANT_HEADER = "X-Tenant-Id"

_LABEL = {"origem": "dados de exemplo"}
# Every tenant can try these.
_ORDERS: dict[str, dict[str, object]] = {
    "PED-000123": {
        "status": "em transporte",
        "previsao": "3 dias úteis",
        "total": "R$ 259,80",
        "itens": [{"produto": "Fone de ouvido", "quantidade": 2, "preco": "R$ 129,90"}],
    },
    "PED-000456": {
        "status": "entregue",
        "total": "R$ 89,00",
        "itens": [{"produto": "Garrafa térmica", "quantidade": 1, "preco": "R$ 89,00"}],
    },
    "PED-000789": {"status": "cancelado", "total": "R$ 45,50", "itens": []},
}
_OWN_ORDERS: dict[tuple[str, str], dict[str, object]] = {
    ("loja", "PED-000001"): {
        "status": "saiu para entrega",
        "previsao": "hoje",
        "total": "R$ 349,90",
        "itens": [{"produto": "Cafeteira", "quantidade": 1, "preco": "R$ 349,90"}],
    },
}
_INVOICES = {
    ("tim", "FAT-000001"): {"situacao": "em aberto", "valor": "R$ 149,90", "vencimento": "dia 15"},
    ("tim", "FAT-000123"): {"situacao": "em aberto", "valor": "R$ 119,90", "vencimento": "dia 10"},
    ("tim", "FAT-000122"): {"situacao": "paga", "valor": "R$ 99,90", "vencimento": "dia 10"},
    ("loja", "FAT-000456"): {"situacao": "paga", "valor": "R$ 89,00", "vencimento": "dia 5"},
    ("default", "FAT-000123"): {"situacao": "em aberto", "valor": "R$ 59,90", "vencimento": "dia 20"},
}


def sample_invoice(tenant_id: str, invoice_id: str) -> dict[str, str] | None:
    invoice = _INVOICES.get((tenant_id, invoice_id))
    return invoice and {**invoice, **_LABEL}


class OrderSandbox(Sandbox):
    """Stands in for ERP_BASE_URL."""

    def handle(self, request: Request) -> Response:
        tenant_id, order_id = request.headers.get(TENANT_HEADER, ""), request.path.removeprefix("/pedidos/")
        order = _OWN_ORDERS.get((tenant_id, order_id)) or _ORDERS.get(order_id)
        if request.method != "GET" or order is None:
            return Response(404, {"erro": "pedido não encontrado"})
        with_items = request.query.get("incluir_itens") == ["true"]
        return Response(200, {**{k: v for k, v in order.items() if with_items or k != "itens"}, **_LABEL})
