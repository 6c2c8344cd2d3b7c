import re
from dataclasses import replace

import pytest

from pipeline.guard.scanner import Scanner
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Finding, Kind, Level


def mark(text: str, value: str, kind: Kind = Kind.PERSON, level: Level = Level.B) -> Finding:
    start = text.index(value)
    return Finding(start, start + len(value), value, kind, level, "encoder")


def outbound(vault: Vault, scanner: Scanner, text: str) -> str:
    return vault.mask(vault.admit(text, scanner.scan(text)))


def test_numbers_are_stable_across_turns_spellings_and_restarts(scanner: Scanner) -> None:
    vault = Vault()
    assert outbound(vault, scanner, "王小明負責前端") == "[PERSON_1]負責前端"
    assert outbound(vault, scanner, "陳美玲負責後端") == "[PERSON_2]負責後端"
    vault = Vault.loads(vault.dumps())
    assert outbound(vault, scanner, "陈美玲, Al") == "[PERSON_2], [PERSON_3]"
    assert vault.restore("[PERSON_1]") == "王小明"


def test_the_local_model_sees_names_but_no_sealed_value(scanner: Scanner) -> None:
    vault, text = Vault(), "宏遠的王小明 0912-345-678 密碼是Tiger#2291"
    admitted = vault.admit(text, scanner.scan(text))
    assert admitted == "宏遠的王小明 [PHONE_1] 密碼是[SECRET_1]"
    assert vault.admit("is tiger#2291 strong?", []) == "is [SECRET_1] strong?"
    assert vault.restore(admitted) == text


def test_a_phone_is_the_same_with_its_country_code(scanner: Scanner) -> None:
    assert outbound(Vault(), scanner, "0912-345-678 = +886 912 345 678") == "[PHONE_1] = [PHONE_1]"


@pytest.mark.parametrize(("one", "other"), [("10.1.23.4", "10.12.3.4"), ("C++", "C#")])
def test_values_that_differ_only_in_symbols_stay_apart(one: str, other: str) -> None:
    vault, text = Vault(), f"{one} and {other}, not 101234 or C"
    vault.admit(text, [mark(text, one, Kind.TERM), mark(text, other, Kind.TERM)])
    assert vault.mask(text) == "[TERM_1] and [TERM_2], not 101234 or C"


def test_a_password_of_symbols_alone_is_found_again() -> None:
    vault = Vault()
    assert vault.admit("try !@#$%^", [mark("try !@#$%^", "!@#$%^", Kind.SECRET)]) == "try [SECRET_1]"
    assert [finding.kind for finding in vault.find("it was !@#$%^")] == [Kind.SECRET]


@pytest.mark.parametrize("typed", ["[SECRET_1]", r"\[SECRET\_1\]", "【SECRET_1】", "SECRET_1"])
def test_a_typed_placeholder_unlocks_nothing(scanner: Scanner, typed: str) -> None:
    before, after = Vault(), Vault()
    outbound(before, scanner, "密碼是Tiger#2291")
    for vault in (before, after):
        sent = outbound(vault, scanner, "王小明" + typed)
        outbound(vault, scanner, "密碼是Tiger#2291")
        assert sent.startswith("[PERSON_1]")
        assert "Tiger" not in vault.restore(sent)


def test_code_that_looks_like_a_placeholder_is_kept(scanner: Scanner) -> None:
    vault = Vault()
    assert outbound(vault, scanner, "a[ID_1] = 'A123456789'") == "a[ID_1] = '[ID_2]'"
    assert vault.restore("a[ID_1]") == "a[ID_1]"


def test_a_short_name_does_not_eat_longer_words_or_placeholders() -> None:
    vault, text = Vault(), "Al and Person"
    vault.admit(text, [mark(text, "Al"), mark(text, "Person")])
    assert (
        vault.mask("Also ask AL, [PERSON_1] and person") == "Also ask [PERSON_1], [PERSON_1] and [PERSON_2]"
    )


def test_partly_overlapping_values_leave_nothing_between_them() -> None:
    vault = Vault()
    vault.learn([mark("Tina Lin", "Tina Lin"), mark("Lin Wei", "Lin Wei")])
    assert vault.mask("Tina Lin Wei") == "[PERSON_1][PERSON_2]"


def test_a_level_only_rises_and_a_values_are_left_for_the_gate_to_find() -> None:
    vault, name = Vault(), mark("Dara", "Dara")
    for level in (Level.B, Level.A, Level.B):
        vault.admit("Dara", [replace(name, level=level)])
    assert vault.mask("ask dara") == "ask dara"
    assert [(found.value, found.level, found.source) for found in vault.find("ask dara")] == [
        ("dara", Level.A, "vault")
    ]


def test_an_ordinary_word_comes_back_as_it_was_last_typed(scanner: Scanner) -> None:
    vault = Vault()
    outbound(vault, scanner, "is MAPLE on track?")
    assert vault.restore(outbound(vault, scanner, "oak or maple?")) == "oak or maple?"


def test_backslashes_of_a_path_survive(scanner: Scanner) -> None:
    vault, path = Vault(), r"\\fs-tp01\home\王小明\a.txt"
    assert outbound(vault, scanner, path) == r"\\[HOST_1]\home\[PERSON_1]\a.txt"
    assert vault.restore(vault.mask(path)) == path


def test_a_copy_is_independent(scanner: Scanner) -> None:
    vault = Vault()
    outbound(vault, scanner, "王小明")
    assert outbound(vault.copy(), scanner, "王小明, 陳美玲") == "[PERSON_1], [PERSON_2]"
    assert vault.mask("王小明, 陳美玲") == "[PERSON_1], 陳美玲"


def test_thousands_of_values_make_the_round_trip(scanner: Scanner) -> None:
    vault, text = Vault(), " ".join(f"10.9.{number // 200}.{number % 200 + 1}" for number in range(3000))
    masked = outbound(vault, scanner, text)
    assert masked.endswith("[HOST_3000]")
    assert vault.restore(masked) == text


def amounts_in(text: str, *values: str) -> list[Finding]:
    spans = [match.span() for value in values for match in re.finditer(re.escape(value), text)]
    return [Finding(start, end, text[start:end], Kind.AMOUNT, Level.C, "encoder") for start, end in spans]


def test_a_hand_over_masks_every_value_and_amount_and_all_come_back(scanner: Scanner) -> None:
    vault, text = Vault(), "王小明 quoted Norvane $1,200, then $12.00, then $1,200; call 0912-345-678"
    admitted = vault.admit(text, scanner.scan(text), amounts_in(text, "$1,200", "$12.00"))
    masked = vault.mask(admitted, up_to=Level.A)
    assert masked == "[PERSON_1] quoted [ORG_1] [AMOUNT_1], then [AMOUNT_2], then [AMOUNT_1]; call [PHONE_1]"
    vault = Vault.loads(vault.dumps())
    assert (vault.level, vault.amounts()) == (Level.A, {"[AMOUNT_1]": "$1,200", "[AMOUNT_2]": "$12.00"})
    assert vault.restore(masked) == text
    assert vault.restore("[ORG_1] [AMOUNT_1]", names=False) == "[ORG_1] $1,200"


def test_an_amount_is_not_sought_again_and_raises_no_level() -> None:
    vault = Vault()
    assert vault.admit("up 12%", [], amounts_in("up 12%", "12%")) == "up [AMOUNT_1]"
    assert (vault.level, vault.find("12%"), vault.typed_values()) == (Level.C, [], [])
    assert vault.mask("what is 12% of 50?", up_to=Level.A) == "what is 12% of 50?"


def test_an_amount_does_not_cut_through_a_name() -> None:
    vault, text = Vault(), "Studio 54 million"
    admitted = vault.admit(text, [mark(text, "Studio 54", Kind.ORG)], amounts_in(text, "54 million"))
    assert vault.mask(admitted) == "[ORG_1] [AMOUNT_1]"


def test_a_vault_of_the_first_release_loads() -> None:
    stored = '{"entries": [["[ORG_1]", "org", 2, ["Norvane"], true]], "typed_placeholders": ["[ORG_2]"]}'
    vault = Vault.loads(stored)
    assert (vault.level, vault.mask("norvane", up_to=Level.A)) == (Level.A, "[ORG_1]")
