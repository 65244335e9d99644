import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnout import ConfigError, EffectCall, Outcome
from turnout._parity.compare import compare_in_full
from turnout.parity import MISSING, Difference, Fact, check_rules, compare, facts


def outcome(message="oi", **fields):
    return Outcome(message=message, **{"next_state": "AUTH", "context": {}, **fields})


def calling(*calls):
    return outcome(effects=tuple(EffectCall(name, args, "performed") for name, args in calls))


def paths(legacy, graph, **options):
    return [found.path for found in compare(legacy, graph, **options) if not found.ignored]


@pytest.mark.parametrize(
    "wordings",
    [
        (
            "Pague R$ 1.250,00.",
            "São R$1250",
            "1,250.00",
            "1250 reais",
            "*R$\u00a01.250*",
            "1,25 mil",
            "- R$ 1250",
        ),
        ("10/03/2026", "2026-03-10", "10 de março de 2026", "March 10, 2026", "até 10/3/26."),
        ("3x", "3 vezes", "em três parcelas", "3x, sim, 3x", "try it out 3 times"),
        ("3x de R$ 400,00", "3x R$400", "3x400,00", "R$ 400 em 3 vezes"),
        ("10%", "10,0 por cento"),
        ("às 14h30", "14:30", "2:30 pm"),
        ("https://a.example/Pay?x=1.", "(https://A.example/Pay?x=1)", "[aqui](https://a.example/Pay?x=1)!"),
        ("Ana@exemplo.com.", "ana@exemplo.com"),
        ("048 913", "048913", "048-913"),
        ("-R$ 10", "R$ -10,00", "\u221210"),
    ],
)
def test_wording_may_differ(wordings):
    assert facts(wordings[0])
    assert {facts(wording) for wording in wordings} == {facts(wordings[0])}


@pytest.mark.parametrize(
    ("legacy", "graph"),
    [
        ("R$ 1.250,00", "R$ 1,25"),
        ("10%", "R$ 10"),
        ("US$ 10", "R$ 10"),
        ("-R$ 10", "R$ 10"),
        ("3x de R$ 10", "10x de R$ 3"),
        ("5 minutos", "5 dias"),
        ("duas tentativas", "três tentativas"),
        ("10/03/2026", "03/10/2026"),
        ("048913", "48913"),
        ("482 913", "913 482"),
        ("PED-000123", "PED-123"),
        ("PED-000123", "NF-000123"),
        ("https://a.example/Pay", "https://a.example/pay"),
        ("pague.example.com/a", "pague.example.com/b"),
        ("1" * 40, "1" * 39 + "2"),
        (" ", "Olá"),
    ],
)
def test_facts_may_not(legacy, graph):
    assert paths(outcome(legacy), outcome(graph), rules="facts") == ["message"]


def test_facts_have_one_spelling():
    assert facts("R$ 1.250,50 até 1º de março de 2026") == {
        Fact("number", "1250.5"),
        Fact("date", "2026-03-01"),
    }


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 10**11))
def test_an_amount_reads_the_same_in_both_conventions(cents):
    english = f"{cents // 100:,}.{cents % 100:02}"
    assert facts("R$ " + english.translate(str.maketrans(".,", ",."))) == facts(english)
    assert facts(english) != facts(f"{(cents + 1) // 100:,}.{(cents + 1) % 100:02}")


@pytest.mark.parametrize("piece", ["1", "1.", "a.", "a-", "a@", "1 "])
def test_a_fact_after_long_hostile_text_is_still_read(piece):
    assert Fact("percent", "7") in facts(piece * 10_000 + " e 7%")


def test_every_field_but_telemetry_is_compared():
    graph = outcome("olá", next_state="DONE", handoff=True, data={"foo": 1}, telemetry={"ms": 3})
    assert paths(outcome(), graph) == ["message", "next_state", "handoff", "data.foo"]
    assert "message" not in paths(outcome(), graph, rules="facts")


def test_values_are_compared_as_json_would_hold_them():
    legacy = outcome(context={"a": None, "b": True, "c": (1, 2), "items": [1], "nan": float("nan")})
    graph = outcome(context={"b": 1, "c": [1, 2.0], "items": [1, 2], "nan": float("nan")})
    assert compare(legacy, graph) == (
        Difference("context.a", None, MISSING),
        Difference("context.b", True, 1),
        Difference("context.items.1", MISSING, 2),
    )


def test_ignored_differences_stay_visible():
    legacy, graph = (outcome(context={"log": [{"at": {"s": n}, "n": n}], "logs": n}) for n in (1, 2))
    assert compare(legacy, graph, ignore=["context.log.*.at"])[0] == Difference(
        "context.log.0.at.s", 1, 2, True
    )
    assert paths(legacy, graph, ignore=["context.log"]) == ["context.logs"]


def test_a_rule_covers_what_is_beneath_it_until_a_closer_one():
    legacy = outcome(context={"a": "R$ 10", "b": "R$ 10", "score": 0.51})
    graph = outcome(context={"a": "10 reais", "b": "10 reais", "score": 0.52})
    rules = {"context": "facts", "context.b": "exact", "context.score": lambda a, b: abs(a - b) < 0.1}
    assert paths(legacy, graph, rules=rules) == ["context.b"]


def test_a_rule_that_raises_is_a_difference():
    assert paths(outcome(), outcome(), rules=lambda a, b: 1 / 0) == ["message"]


def test_effects_are_compared_in_any_order_and_counted():
    one, two, ticket = ("Sms.send", {"to": 1}), ("Sms.send", {"to": 2}), ("ticket", {})
    assert compare(calling(one, ticket, two), calling(two, one, ticket)) == ()
    assert compare(calling(one), calling(one, one)) == (
        Difference("effects", ["Sms.send"], ["Sms.send"] * 2),
    )
    assert compare(calling(one, one), calling(two, one)) == (Difference("effects.Sms.send.to", 1, 2),)
    assert paths(calling(one), calling(two), ignore=["effects.*.to"]) == []
    assert paths(calling(one), calling(one, ticket), ignore=["effects.ticket"]) == []
    assert paths(calling(), calling(one, ticket), ignore=["effects.ticket"]) == ["effects"]


def test_a_difference_is_masked_by_its_path_and_by_the_context():
    assert Difference("context.pin", 4821, MISSING).masked() == Difference("context.pin", "[code]", MISSING)
    assert Difference("message", "Oi Ana", "Oi").masked(beside={"name": "Ana"}).legacy == "Oi [name]"
    assert Difference("effects.send_otp.retry", 1, 2).masked().graph == 2


@pytest.mark.parametrize(
    ("rules", "ignore", "says"),
    [
        ("fact", (), "unknown rule 'fact'"),
        ({"mesage": "facts"}, (), "'mesage'"),
        ("exact", ["offer.amount"], "'offer.amount'"),
        ("exact", ["context."], "'context.'"),
        ("exact", "context.a", "list of paths"),
    ],
)
def test_rules_that_could_never_apply_are_refused(rules, ignore, says):
    with pytest.raises(ConfigError, match=says):
        check_rules(rules, ignore)


@pytest.mark.parametrize(
    ("words", "digits"),
    [
        ("por mil reais", "R$ 1.000"),
        ("um milhão de reais", "1000000"),
        ("dois mil", "2000"),
        ("3 mil", "3000"),
    ],
)
def test_a_scale_word_alone_is_an_amount(words, digits):
    assert facts(words) == facts(digits)


@pytest.mark.parametrize(
    ("words", "digits"),
    [
        ("duzentos reais", "R$ 200"),
        ("Novecentas e noventa e uma", "991"),
        ("mil duzentos e cinquenta reais em treze vezes", "13x de R$ 1.250,00"),
        ("um milhão, trezentos mil e um", "1.300.001"),
        ("2 mil e quinhentos", "2500"),
        ("um milhão e meio, ou meio milhão", "1,5 milhão ou 500 mil"),
        ("two and a half million", "2500000"),
        ("sixty days or ninety-nine dollars", "60 days or $99"),
        ("a hundred and one", "101"),
        ("twelve hundred", "1200"),
        ("three billion two hundred thousand, four hundred five", "3000200405"),
        ("a sixty-day plan", "a 60-day plan"),
        ("entre vinte e trinta, ou entre mil e dois mil", "20, 30, 1000, 2000"),
        ("between one hundred and two hundred", "100, 200"),
        ("dez por cento e vinte dias", "10% e 20 dias"),
        ("fecho por cento e vinte", "120"),
        ("um vírgula cinco por cento, ou zero", "1,5% ou 0"),
        ("por mil, duas vezes", "1000, 2x"),
        ("vinte e cinco de março ou primeiro de abril", "25/03 ou 01/04"),
        ("dez de dez de 2026", "10/12/2026"),
        ("10 de dez", "10/12"),
        ("3x de dez reais", "3x de R$ 10"),
        ("a terceira parcela", "a 3ª parcela"),
        ("um momento: a segunda via, one moment, milhões de clientes", ""),
    ],
)
def test_number_words_are_read_as_their_digits(words, digits):
    assert facts(words) == facts(digits)


def test_number_words_in_a_link_stay_words():
    assert facts("https://a.example/two") == {Fact("link", "https://a.example/two")}


@pytest.mark.parametrize(
    ("legacy", "graph", "passes"),
    [
        ("Returns are free for 30 days.", "You have a month to send it back, at no cost.", True),
        ("São R$ 1.250,00 em 3x.", "Fica em 1250, em três parcelas. Tenho 2 opções.", True),
        ("Ligue para +55 11 98765-4321.", "Nosso telefone é (11) 98765-4321.", True),
        ("São R$ 450,00.", "São R$ 405,00.", False),
        ("São R$ 450,00.", "São US$ 450.00.", False),
        ("São quatrocentos reais.", "São quinhentos reais.", False),
        ("It costs £20.", "It costs £25.", False),
        ("It costs 20 dollars.", "It costs 20 euros.", False),
        ("Total: 19.90", "Total: 19.09", False),
        ("Your refund of $20 is on its way.", "Your refund is on its way.", False),
        ("It is yours.", "It is yours, for $5.", False),
        ("It is $3.", "It takes 3 days.", False),
        ("Ligue para (11) 98765-4321.", "Ligue para (11) 98765-0000.", False),
        ("Hello.", " ", False),
    ],
)
def test_meaning_frees_the_wording_but_not_what_no_judge_may_excuse(legacy, graph, passes):
    found = compare_in_full(outcome(legacy), outcome(graph), rules="meaning")
    assert [each.path for each in found.differences] == ([] if passes else ["message"])
    assert [(each.legacy, each.graph) for each in found.reworded] == ([(legacy, graph)] if passes else [])


def test_only_unequal_texts_that_a_rule_let_pass_need_a_judge():
    legacy = Outcome("Yes.", context={"a": "x", "b": "x", "c": "x", "d": "x y", "e": "x", "n": 1})
    graph = Outcome("No.", context={"a": "y", "b": "y", "c": "y", "d": "x\ny", "e": "y", "n": 2})
    rules = {"message": "facts", "context": "meaning", "context.c": lambda a, b: True, "context.e": "exact"}
    found = compare_in_full(legacy, graph, rules=rules, ignore=["context.b"])
    assert [(each.path, each.rule) for each in found.reworded] == [
        ("message", "facts"),
        ("context.a", "meaning"),
    ]
    assert [each.path for each in found.differences] == ["context.e", "context.n"]
