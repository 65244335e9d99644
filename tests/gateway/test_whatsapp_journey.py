"""Against a real server with two workers, and both sandboxes."""

import re

from agent_gateway.channels.whatsapp.numbers import PLATFORM_NUMBER
from tests.debt.signup import SIGN_UP
from tests.debt.test_ingestion import SHEET
from tests.store.support import dump
from tests.waiting import eventually

OWNER, DEBTOR = "+5581998765432", "+5581987650009"
HIDDEN = {"user_id": "BR.9", "hidden": True}  # until the code reaches the phone


def test_an_import_and_a_paid_pix_complete_with_every_webhook_delivered_twice(serve, postgres):
    store = postgres.new_database()
    server = serve({"TURNOUT_STORE_URL": store}, workers=2)
    whatsapp, asaas = (re.search(rf"http://\S+/{name}\b", server.output)[0] for name in ("whatsapp", "asaas"))
    http, seen = server.client, []

    def state(sandbox):
        return http.get(f"{sandbox}/_state").json()

    def news():
        eventually(lambda: "'open'" not in dump(store, "gateway_mail"))
        fresh = state(whatsapp)["sent"][len(seen) :]
        seen.extend(fresh)
        return [sent["text"] for sent in fresh]

    def say(phone, number, text, **file):
        order = {"from": phone, "number": number, "text": text, "twice": True, **file}
        assert http.post(f"{whatsapp}/_send", json=order).json()["statuses"] == [200, 200]
        return news()

    def pay(count):
        charges = state(asaas)["charges"]
        assert len(charges) == count
        http.post(f"{asaas}/_pay", json={"id": charges[-1]["id"], "twice": True}).raise_for_status()
        eventually(lambda: "PAYMENT_" not in dump(store, "debt_asaas_events"))  # a later check may wait there
        return news()

    assert [len(say(OWNER, PLATFORM_NUMBER, text)) for text in SIGN_UP] == [1] * len(SIGN_UP)
    _, code = say(OWNER, PLATFORM_NUMBER, "pix")
    assert re.fullmatch(r"000201.*6304[0-9A-F]{4}", code)
    [notice] = pay(1)
    assert "Seu plano está ativo" in notice
    [preview] = say(OWNER, PLATFORM_NUMBER, "", filename="titulos.csv", content=SHEET)
    [imported] = say(OWNER, PLATFORM_NUMBER, "sim")
    assert ("R$ 1.250,50" in preview, "Novas: 1." in imported) == (True, True)

    [account] = state(asaas)["accounts"]
    http.post(f"{asaas}/_approve", json={"id": account["id"], "twice": True}).raise_for_status()
    eventually(lambda: "aprovou a sua conta" in state(whatsapp)["sent"][-1]["text"])
    assert (len(news()), [key["account"] for key in state(asaas)["pix_keys"]]) == (1, [account["id"]])

    [tenant] = set(re.findall(r"c-[0-9a-f]{24}", dump(store, "debt_contractors")))
    number = f"sandbox-{tenant}"
    secret, _ = say(DEBTOR, number, "oi, meu cpf é 529.982.247-25", **HIDDEN)
    [balance] = say(DEBTOR, number, secret, **HIDDEN)
    assert "R$ 1.250,50" in balance
    assert [len(say(DEBTOR, number, text, **HIDDEN)) for text in ("à vista", "sim", "manda o pix")] == [
        1,
        1,
        2,
    ]
    assert pay(2) == ["Pagamento confirmado, obrigado! Seu acordo está quitado."]
    assert seen[-1]["to"] == "+558187650009"
    assert server.conversation("debt", tenant, "BR.9").json()["state"] == "DONE"

    assert [delivery["status"] for delivery in state(asaas)["deliveries"]] == [200] * 6
    eventually(lambda: sum(d["kind"] == "statuses" for d in state(whatsapp)["deliveries"]) == len(seen))
    assert {tuple(delivery["statuses"]) for delivery in state(whatsapp)["deliveries"]} == {(200, 200)}
    assert news() == []

    assert server.conversation("debt", tenant, "BR.9", "DELETE").is_success
    assert "87650009" not in dump(store, "gateway_mail", "gateway_addresses")
    assert server.stop() == 0
    assert "Traceback" not in server.output
