"""The real client, over HTTP, against the Asaas sandbox."""

import logging
import traceback
from datetime import date

import pytest

from debt_assistant.payment.asaas import Asaas, AsaasRefused, AsaasUnavailable
from debt_assistant.sandbox.asaas import AsaasSandbox
from debt_assistant.sandbox.asaas_keys import key_of
from debt_assistant.sandbox.samples import DOCUMENT, PHONE
from debt_assistant.sandbox.server import Fault, SandboxServer

DUE = date(2026, 3, 12)
FAULTS = ["429", "500", "500_after", "lost_reply", "slow"]


@pytest.fixture
def sandbox(clock):
    sandbox = AsaasSandbox(clock)
    sandbox.rate_limit_reset = 0
    with SandboxServer({"asaas": sandbox}):
        yield sandbox


@pytest.fixture
def asaas(sandbox):
    return Asaas(sandbox.url, key_of("shop"), timeout=1, pause=0)


def charge(asaas, cents=15_090, due=DUE, reference="deal-1"):
    return asaas.ensure_charge(
        reference, asaas.ensure_customer("Maria", DOCUMENT, PHONE), cents, due, "Acordo"
    )


def posts(sandbox, path):
    return [request for request in sandbox.requests if (request.method, request.path) == ("POST", path)]


def refusal(call, *arguments, **options):
    with pytest.raises(AsaasRefused) as refused:
        call(*arguments, **options)
    return refused.value.code


def test_asking_twice_makes_one_quiet_customer_and_one_charge(asaas, sandbox):
    assert charge(asaas) == charge(asaas) == asaas.find_charge("deal-1")
    [customer], [_] = sandbox.customers, sandbox.charges
    assert (customer["notificationDisabled"], customer["mobilePhone"]) == (True, "81987650001")


@pytest.mark.parametrize(
    ("cents", "sent"), [(500, "5.0"), (1_999, "19.99"), (99_999_999_907, "999999999.07")]
)
def test_cents_survive_the_round_trip(asaas, sandbox, cents, sent):
    assert charge(asaas, cents).cents == cents
    assert posts(sandbox, "/payments")[0].json(parse_float=str)["value"] == sent


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("path", ["/customers", "/payments"])
def test_no_fault_makes_a_second_customer_or_charge(asaas, sandbox, kind, method, path):
    fault = Fault(kind, method, path, seconds=2)
    sandbox.inject(fault)
    if (kind, method) == ("500", "POST"):
        with pytest.raises(AsaasUnavailable):
            charge(asaas)
        assert len(posts(sandbox, path)) == 1
    made = charge(asaas)
    assert fault.times == 0
    assert [item["id"] for item in sandbox.charges] == [made.id]
    assert len(sandbox.customers) == 1


def test_a_charge_that_shows_up_late_is_waited_for(asaas, sandbox):
    sandbox.list_lag = 3
    sandbox.inject(Fault("lost_reply", "POST", "/payments"))
    assert [charge(asaas).id] == [item["id"] for item in sandbox.charges]


def test_a_charge_that_cannot_be_looked_up_stays_unknown(asaas, sandbox):
    sandbox.inject(Fault("lost_reply", "POST", "/payments"))
    sandbox.inject(Fault("500", "GET", "/payments", after=1, times=3))
    with pytest.raises(AsaasUnavailable):
        charge(asaas)
    assert [charge(asaas).id] == [item["id"] for item in sandbox.charges]


def test_of_two_charges_with_one_reference_the_paid_one_is_kept(asaas, sandbox):
    charge(asaas)
    twin = asaas.connection.call("POST", "/payments", body=posts(sandbox, "/payments")[0].json())
    sandbox.pay(twin["id"])
    assert charge(asaas).id == twin["id"]
    assert [item["deleted"] for item in sandbox.charges] == [True, False]


@pytest.mark.parametrize(("reset", "attempts"), [(0, 3), (3600, 1)])
def test_a_rate_limit_is_waited_for_only_briefly(asaas, sandbox, reset, attempts):
    sandbox.rate_limit_reset = reset
    sandbox.inject(Fault("429", times=99))
    with pytest.raises(AsaasUnavailable, match="429"):
        asaas.find_charge("deal-1")
    assert len(sandbox.requests) == attempts


def test_refusals_carry_the_code(asaas, sandbox):
    assert refusal(charge, asaas, 499) == "invalid_value"
    assert refusal(charge, asaas, due=date(2026, 3, 9)) == "invalid_dueDate"
    assert refusal(asaas.ensure_customer, "Maria", "12345678900") == "invalid_object"
    assert refusal(Asaas(sandbox.url, key_of("shop") + "x").find_charge, "a") == "invalid_access_token"
    assert sandbox.charges == []
    charge(asaas)
    assert refusal(charge, asaas, 9_000) == "reference_in_use"


@pytest.mark.parametrize(("phone", "saved"), [("558133330000", None), ("55987650001", "55987650001")])
def test_a_landline_is_left_out_and_area_code_55_is_kept(asaas, sandbox, phone, saved):
    asaas.ensure_customer("Padaria", "12ABC34501DE35", phone)
    assert [customer["mobilePhone"] for customer in sandbox.customers] == [saved]


def test_one_account_cannot_reach_another_s_charge(asaas, sandbox):
    made, other = charge(asaas), Asaas(sandbox.url, key_of("other"))
    assert other.find_charge("deal-1") is None
    assert {refusal(call, made.id) for call in (other.charge, other.pix_code, other.delete_charge)} == {
        "not_found"
    }
    assert refusal(other.ensure_charge, "a", sandbox.customers[0]["id"], 900, DUE, "") == "invalid_customer"


@pytest.mark.parametrize("charge_id", ["", "..", "../customers", "a?limit=1"])
def test_an_id_cannot_name_another_path(asaas, sandbox, charge_id):
    assert refusal(asaas.charge, charge_id) == "not_found"
    assert not sandbox.requests


def test_a_deleted_charge_is_not_found_or_payable(asaas, sandbox):
    made = charge(asaas)
    sandbox.inject(Fault("lost_reply", "DELETE"))
    asaas.delete_charge(made.id)
    assert asaas.charge(made.id).deleted
    assert asaas.find_charge("deal-1") is None
    with pytest.raises(ValueError, match="no open charge"):
        sandbox.pay(made.id)


def test_an_overdue_charge_can_be_paid_and_then_not_deleted(asaas, sandbox, clock):
    made = charge(asaas)
    clock.advance(days=3)
    assert asaas.charge(made.id).status == "OVERDUE"
    sandbox.pay(made.id)
    assert asaas.charge(made.id).paid
    assert refusal(asaas.delete_charge, made.id) == "invalid_action"


def test_the_code_is_a_well_formed_br_code_that_no_bank_can_pay(asaas):
    code = rest = asaas.pix_code(charge(asaas).id)
    fields = {}
    while rest:
        end = 4 + int(rest[2:4])
        fields[rest[:2]], rest = rest[4:end], rest[end:]
    crc = 0xFFFF
    for byte in code[:-4].encode():
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    assert fields["63"] == f"{crc:04X}"
    assert "pix.example.com/" in fields["26"]


def test_logs_and_errors_hold_no_key_or_document(asaas, sandbox, caplog):
    caplog.set_level(logging.DEBUG)
    charge(asaas)
    sandbox.inject(Fault("lost_reply", times=3))
    with pytest.raises(AsaasUnavailable) as failure:
        charge(asaas)
    assert "HTTP Request: POST" in caplog.text
    assert failure.value.__context__ is None
    shown = caplog.text + "".join(traceback.format_exception(failure.value)) + repr(vars(asaas))
    assert [secret for secret in (DOCUMENT, "aact", "987650001") if secret in shown] == []
