import json
import re
from datetime import date
from decimal import Decimal

import pytest
from brutils import is_valid_cnpj, is_valid_cpf
from hypothesis import given, settings
from hypothesis import strategies as st

from turnout.masking import Finding, StandIns, find, mask, mask_text

PIX = (
    "00020101021226820014br.gov.bcb.pix2560pix.example.com/qr/cobv/00000000-0000-4000-8000-000000000007"
    "5204000053039865802BR5917LOJA EXEMPLO LTDA6006Recife61085000000062070503***63040ED0"
)
SENSITIVE = {
    "cpf": [
        "123.456.789-09",
        "12345678909",
        "123 456 789 09",
        "123456789-09",
        "123.456.789-00",
        "12345678900",
    ],
    "cnpj": [
        "11.222.333/0001-81",
        "11222333000181",
        "11 222 333 0001 81",
        "12.ABC.345/01DE-35",
        "12abc34501de35",
    ],
    "phone": [
        "(81) 98765-0001",
        "81987650001",
        "+55 81 9 8765-0001",
        "5581987650001",
        "98765-0001",
        "3222-1234",
    ],
    "email": ["Maria.Silva+x@exemplo.com.br", "d'avila@exemplo.com"],
    "card": ["4111 1111 1111 1111", "4111111111111111", "3782 822463 10005"],
    "code": ["482913", "482 913", "482-913", "48 29 13", "4 8 2 9 1 3", "４８２９１３", "482\u00a0913"],
    "secret": ["$aact_hmlg_000Mzk==", "sk-ant-api03-abcdef", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"],
    "pix": [PIX],
}
CASES = [(kind, value) for kind, values in SENSITIVE.items() for value in values]
stand_ins = StandIns(b"secret")


def bare(text):
    return re.sub(r"\W", "", text).upper()


@pytest.mark.parametrize(("kind", "value"), CASES)
def test_a_value_is_masked_whole_in_a_sentence(kind, value):
    assert mask_text(f"segue {value}, pago R$ 1.250,00") == f"segue [{kind}], pago R$ 1.250,00"
    assert mask_text(f"{value}.") == f"[{kind}]."


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("meu código é 482913", "meu código é [code]"),
        ("codigo 482.913", "codigo [code]"),
        ("cpf12345678909 482913", "cpf[cpf] [code]"),
        ("81987650001/81987650002", "[phone]/[phone]"),
        ("+1 415 555 2671", "[phone]"),
        ("Authorization: Bearer abc.def-123", "Authorization: Bearer [secret]"),
        ("postgresql://app:p@ss@db.example/x", "postgresql://app:[secret]@db.example/x"),
        ("/x?access_token=abc&page=2", "/x?access_token=[secret]&page=2"),
        ("{'password': 'two words'}", "{'password': '[secret]'}"),
        ("minha senha é gato123", "minha senha é [secret]"),
        ("a\x00b\ud800", "a\ufffdb\ufffd"),
    ],
)
def test_what_surrounds_a_value_stays(text, masked):
    assert mask_text(text) == masked
    assert mask_text(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "R$ 1.250,00, faço por 1.200 em 3x",
        "R$ 125000 ou R$ 125 000,00 ou 125000,00 ou 125000 reais ou 125.000",
        "amount_cents: 125000",
        "10/03/2026, 10-03-2026, 2026-03-10T12:30:45.123456+00:00, 2025-2026",
        "12345678-1234-4234-8234-123456789012",
        "pedido PED-000123, #123456, parcela 001/003",
        "a senha é inválida",
    ],
)
def test_amounts_dates_and_ids_stay_readable(text):
    assert mask_text(text) == text


def test_kinds_restrict_what_is_looked_for():
    assert find("12345678909 pago 125000", kinds=["cpf", "cnpj"]) == [Finding("cpf", 0, 11)]
    with pytest.raises(ValueError, match="cfp"):
        find("", kinds=["cfp"])


@pytest.mark.parametrize(
    "piece", ["1", "1 ", "1.", "a", "a.", "a@", "a'", "eyJ-", "://a:", "token=", PIX[:36]]
)
def test_the_end_of_a_long_hostile_text_is_still_masked(piece):
    assert mask_text(piece * (100_000 // len(piece)) + "\nveja ana@exemplo.com").endswith("veja [email]")


@pytest.mark.parametrize(
    "key",
    ["expected_otp", "expectedOTP", "APIKey", "senha", "cpfCnpj", "debtor_name", "Endereço", "birthDate"],
)
def test_a_key_name_gives_its_value_away(key):
    for value in ("abc", 4821):
        assert re.fullmatch(r"\[\w+\]", mask({key: value})[key])
    assert mask({key: [True, None, ""]}) == {key: [True, None, ""]}


def test_counters_amounts_and_names_of_things_stay():
    value = {
        "otp_attempts": 2,
        "otp_expires_at": "2026-03-10T12:00:00",
        "amount_cents": 125000,
        "offer_cents": "125000",
        "status_code": 500,
        "prompt_tokens": 12,
        "footprint": "x",
        "plan_name": "Pro",
        "effects": [{"name": "send_otp", "args": {}}],
    }
    assert mask(value) == value


def test_values_found_by_key_are_masked_where_they_are_repeated():
    reply = "Oi JOAO, da família Silva: 4821 paga R$ 4821 desde 17/05/1990"
    masked = mask([reply, {"name": "João da Silva", "pin": 4821, "dob": "1990-05-17"}, 4821])
    assert masked[0] == "Oi [name], da família [name]: [code] paga R$ 4821 desde [birth]"
    assert masked[2] == "[code]"


def test_anything_becomes_json_with_no_repr():
    loop = []
    loop.append(loop)
    value = [ValueError("Maria"), loop, float("nan"), 10**5000, Decimal("1.50"), date(2026, 3, 10), {2, 1}]
    assert mask(value) == ["<ValueError>", ["<list>"], "nan", "<int>", "1.50", "2026-03-10", [1, 2]]
    assert mask({"12345678909": 1, "01234567890": 2}) == {"[cpf]": 1, "[cpf]#2": 2}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(codec=None)), st.sampled_from(["x", "name", "otp", "dob", "cpf", "address"]))
def test_any_text_can_be_stored_afterwards(text, key):
    for rewrite in (mask, stand_ins.value):
        stored = json.dumps(rewrite({key: text, "reply": text}), ensure_ascii=False).encode()
        assert "\x00" not in json.loads(stored)["reply"]


@pytest.mark.parametrize(("kind", "value"), CASES)
def test_a_stand_in_is_another_value_of_the_same_kind(kind, value):
    fake = stand_ins.text(value)
    assert bare(fake) != bare(value)
    assert mask_text(fake) == f"[{kind}]"
    assert fake == StandIns(b"secret").text(value) != StandIns(b"other").text(value)


def test_a_right_code_still_matches_and_wrong_ones_never_do():
    turn = stand_ins.value({"user": "é 482 913", "context": {"expected_otp": "482913", "otp": 482913}})
    assert turn["user"][2:].replace(" ", "") == turn["context"]["expected_otp"] == str(turn["context"]["otp"])
    assert len({stand_ins.value({"pin": f"{pin:03}"})["pin"] for pin in range(1000)}) == 1000


def test_documents_stay_valid_or_invalid_and_phones_keep_matching():
    assert is_valid_cpf(bare(stand_ins.text("123.456.789-09")))
    assert not is_valid_cpf(bare(stand_ins.text("123.456.789-00")))
    assert is_valid_cnpj(bare(stand_ins.text("11.222.333/0001-81")))
    assert is_valid_cnpj(bare(stand_ins.text("12.ABC.345/01DE-35")))
    assert stand_ins.value({"cpf": 1234567890})["cpf"] == int(stand_ins.text("01234567890"))
    assert bare(stand_ins.text("+55 (81) 98765-0001")) == "55" + stand_ins.text("81987650001")


def test_a_name_and_a_birth_date_have_one_stand_in_throughout():
    fake = stand_ins.value(
        {"name": "João da Silva", "dob": date(1990, 5, 17), "reply": "Oi João: 17/05/1990"}
    )
    first, particle, last = fake["name"].split()
    assert (first != "João", particle, last != "Silva") == (True, "da", True)
    assert fake["dob"] != date(1990, 5, 17)
    assert fake["reply"] == f"Oi {first}: {fake['dob']:%d/%m/%Y}"


@pytest.mark.parametrize(
    ("text", "masked"), [(r"'oi\n482913'", r"'oi\n[code]'"), ("?to=ana%40x.com&a=1", "?to=[email]&a=1")]
)
def test_escaped_text_in_an_error_is_masked_too(text, masked):
    assert mask_text(text) == masked


@pytest.mark.parametrize(
    "value",
    [
        {"senha": {"valor": "gatopreto"}},
        {"senha": {"valor": 4821}},
        {"senha": [{"novoValor": ["gatopreto"]}]},
        {"senha": {"status": {"atual": "gatopreto"}}},
        {"token": {"type": "gatopreto-4821"}},
        {"otp": {"total": "4821"}},
        {"senha_valor": "gatopreto"},
        {"num_documento": 4821},
        {"cartao": {"num": 4821}},
    ],
    ids=str,
)
def test_a_readable_key_does_not_uncover_a_secret(value):
    secret = re.search(r"gatopreto(-4821)?|4821", str(value))[0]
    for rewrite in (mask, stand_ins.value):
        assert secret not in str(rewrite([value, f"digitou {secret}"]))


def test_remarks_on_a_secret_stay_readable():
    value = {
        "otp": {"attempts": 2, "status": "pending", "expires_at": "2026-03-10T12:00:00", "num_sends": 1},
        "oferta": {"valor": "125000", "num_parcela": 3},
    }
    assert mask(value) == stand_ins.value(value) == value
