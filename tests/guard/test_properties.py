"""Seeded properties of the normaliser, the masker and the stream filter. benchmarks/fuzz.py goes further."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.guard.normalise import Folded, fold
from pipeline.guard.placeholders import BLANK, blank_out
from pipeline.guard.scanner import Scanner
from pipeline.guard.term_index import skeleton
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Finding, Kind, Level
from pipeline.policy.relay import RelayGate

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

AWKWARD = [
    "Al", "Also", "al", "王小明", "小", "Ｍａｐｌｅ", "ß", "ﬁ", "e\u0301", "\u200b", "🎉", " ", "\n",
    "_", "-", ".", "10", "7", "[", "]", "[PERSON_1]", "PERSON_2", "C++", "Иван", "½", "™",
]  # fmt: skip
awkward_texts = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=12).map("".join)

QUESTION = "王小明 at Norvane: 0912-345-678, bob@tidewell.com, 密碼是Tiger#2291"
KEY_BLOCK = "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEIBq7Zx0Lw9Rt5Vb3\nAwEHoUQ=\n-----END EC PRIVATE KEY-----"
PIECES = [
    "[PERSON_1]", r"\[PERSON\_1\]", "【ORG_1】", "EMAIL_1", "[PHONE_1]", "[PERSON_12]", "[Person 1]",
    "0912-345-678", "０９１２３４５６７８", "0 9 1 2 3 4 5 6 7 8", "Tiger#2291", "t i g e r 2 2 9 1",
    "+44 20 7946 0958", "(415) 555-0132", "4111 1111 1111 1111", "GB82 WEST 1234 5698 7654 32", "A123456789",
    "ghp_u8Jd02kLmQ7rT5vXz1Bc9NfH3sWy6EaP4oGi", 'password = "correct horse battery"', KEY_BLOCK,
    "**0933**-221-100", "`0933`-`221`-`100`", r"536\-90\-4399", "宏<b>遠</b>紙業", "零九一二三四五六七八",
    "宏遠紙業", "Hongyuan Paper", "Norvane Logistics", "這是一段沒有空格的中文", "plain words here", "🎉",
]  # fmt: skip
replies = st.lists(
    st.tuples(st.sampled_from(PIECES), st.sampled_from(["，", "。\n", ", and ", "\n\n- "])).map("".join),
    max_size=5,
).map("".join)


@seeded
@given(st.text() | awkward_texts)
def test_every_folded_character_maps_back_to_where_it_came_from(text: str) -> None:
    folded = Folded(text)
    assert fold(folded.text) == folded.text
    for index, character in enumerate(folded.text):
        assert character in fold(folded.original_of(index, index + 1))


@seeded
@given(awkward_texts, st.data())
def test_no_finding_survives_masking_whatever_its_edges(text: str, data: st.DataObject) -> None:
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    vault = Vault()
    admitted = vault.admit(text, [Finding(start, end, text[start:end], Kind.TERM, Level.B, "encoder")])
    masked = vault.mask(admitted)

    def letters(part: str) -> int:
        return len(skeleton(fold(part)).replace(BLANK, ""))

    assert letters(blank_out(masked)) <= letters(blank_out(text)) - letters(blank_out(text)[start:end])
    assert vault.mask(masked) == masked
    assert vault.find(masked) == []


@settings(seeded, max_examples=120)
@given(replies, st.lists(st.integers(1, 9), min_size=1), st.booleans())
def test_a_stream_shows_only_what_the_whole_reply_shows(
    scanner: Scanner, reply: str, sizes: list[int], restore_names: bool
) -> None:
    vault = Vault()
    vault.admit(QUESTION, scanner.scan(QUESTION))
    gate = RelayGate(scanner, restore_names)
    whole, stream = gate.relay(reply, vault), gate.stream(vault)
    rest = reply
    while rest:
        size = sizes[len(rest) % len(sizes)]
        stream.feed(rest[:size])
        rest = rest[size:]
        assert whole.startswith(stream.visible())
