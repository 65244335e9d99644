import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnout import ConversationKey

parts = st.text(st.sampled_from("ab:%3A\0\ud800é ") | st.characters(), min_size=1, max_size=8)


@pytest.mark.parametrize("session", ["s-1", "+5581987650001", "ana@example.com", "sessão 1"])
def test_plain_ids_print_as_they_are(session):
    assert str(ConversationKey("acme", "debt", session)) == f"acme:debt:{session}"


@given(st.builds(ConversationKey, parts, parts, parts))
def test_a_key_reads_back_from_how_it_prints_so_none_print_alike(key):
    assert ConversationKey.parse(str(key)) == key
    assert b"\0" not in str(key).encode()


@pytest.mark.parametrize("ids", [("", "a", "s"), ("t", "", "s"), ("t", "a", ""), ("t", "a", None)])
def test_an_empty_part_is_refused(ids):
    with pytest.raises(ValueError, match="non-empty"):
        ConversationKey(*ids)
