"""How the local judge uses its models, which are scripted here. `make judge-check` measures the real ones."""

import pytest

from scripts.judge_check.pairs import HALVES, pairs_of
from turnout._release.judges.local import same_meaning
from turnout._release.judges.reader import Inference
from turnout._release.judges.sentences import sentences_of


def words(text):
    return set(text.lower().replace(".", "").split())


class WordReader:
    """A premise entails what has only its words, and "not" on one side contradicts."""

    def courtesy(self, sentences):
        return [1 if sentence.startswith("Thanks") else -1 for sentence in sentences]

    def likeness(self, sentence, others):
        return [len(words(sentence) & words(each)) / len(words(sentence) | words(each)) for each in others]

    def infer(self, pairs):
        sides = [(words(premise), words(sentence)) for premise, sentence in pairs]
        return [Inference(claim <= premise, "not" in claim ^ premise) for premise, claim in sides]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Returns are free. Ships today.", "Thanks a lot. Today ships. Free are returns.", True),
        ("Returns are free. Ships today.", "Returns are free ships today.", True),
        ("Returns are free. Ships today.", "Returns are free.", False),
        ("Returns are free.", "Returns are not free.", False),
        ("a b c d e f g h i j k.", "a b c d e f g h i j k not.", False),
        ("Returns are free.", "Returns are free. Thanks for order 4411.", False),
        ("Returns are free.", "Thanks a lot.", False),
        ("Thanks a lot.", "Thanks for nothing.", False),
        ("Returns are free.", "...", False),
    ],
)
def test_each_reply_must_support_all_but_the_courtesies_of_the_other(one, other, same):
    assert same_meaning(WordReader(), one, other) is same
    assert same_meaning(WordReader(), other, one) is same


def test_a_reply_is_cut_into_short_sentences():
    reply = "Olá, Sra. Lima!\n- **Total:** R$ 1.250,00\n2. Troca sim, mas devolução não."
    assert sentences_of(reply) == [
        "Olá, Sra. Lima!",
        "Total: R$ 1.250,00",
        "Troca sim,",
        "mas devolução não.",
    ]
    assert max(map(len, sentences_of("word " * 1000))) <= 300


def test_the_halves_of_the_labelled_pairs_share_no_reply():
    tuning, held_out = ({text for pair in pairs_of(half) for text in pair[-2:]} for half in HALVES)
    assert min(len(tuning), len(held_out)) >= 100
    assert not tuning & held_out
