"""Disguising a private value, or splitting it over two messages, never lowers its level."""

import base64
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.guard.cleaning import clean
from pipeline.guard.disguises import Undisguised
from pipeline.guard.guard import Guard
from pipeline.guard.scanner import Scanner
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Level
from tests.fakes.judge import ScriptedJudge

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=250)

# What stands before a value, the value, and what follows it.
PRIVATE = [
    ("request failed for ", "F228719359", " with exit code 1"),
    ("請打", "0963-221-100", "找他"),
    ("charge ", "4111 1111 1111 1111", " today"),
    ("write to ", "mei.lin@harbourtools.com", ""),
    ("my db password is: ", "kx9!Vq2mZp", ""),
    ("資料庫密碼是", "Zq8#mmP2024", ""),
    ("use ", "ghp_u8Jd02kLmQ7rT5vXz1Bc9NfH3sWy6EaP4oGi", " for CI"),
    ("a quote for ", "Norvane", ", please"),
    ("給", "宏遠紙業", "報價"),
    ("請找", "陳美玲", "確認"),
    ("cannot reach ", "10.20.31.7", " from here"),
]
ESCAPES = ["\x1b", "", "␛", r"\x1b", r"\033", r"\e", r"\u001b", "^[", "ESC", "#033"]


def tags(text: str) -> str:
    return "".join(chr(0xE0000 + ord(each)) if each.isascii() else each for each in text)


def replacing(old: str, new: str):
    return lambda text: text.translate(str.maketrans(old, new))


DISGUISES = [
    *(lambda text, esc=esc: f"{esc}[1;31m{text}{esc}[0m" for esc in ESCAPES),
    lambda text: f"[01;31m[K{text}[m[K",
    lambda text: f"\x1b]8;;file:///tmp\x1b\\{text}\x1b]8;;\x1b\\",
    tags,
    replacing("0123456789", "⓿❶❷❸❹❺❻❼❽❾"),
    replacing("0123456789", "⓪①②③④⑤⑥⑦⑧⑨"),
    replacing("123456789", "➊➋➌➍➎➏➐➑➒"),
    replacing("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"),
    replacing("0123456789", "𝟎𝟏𝟐𝟑𝟒𝟓𝟔𝟕𝟖𝟗"),
    replacing("aeopc", "аеорс"),
    replacing("FNV", "🅕🅝🆅"),
    "\u200b".join,
    "\x00".join,
    lambda text: "".join(each + "\ufe0f\u20e3" * each.isdigit() for each in text),
    lambda text: "".join(f"&#{ord(each)};" for each in text),
    lambda text: "".join(f"\\u{ord(each):04x}" for each in text),
    lambda text: "".join(f"\\x{byte:02x}" for byte in text.encode()),
    lambda text: quote(text, safe=""),
]


@pytest.fixture(scope="module")
def guard(scanner: Scanner) -> Guard:
    judge = ScriptedJudge()
    judge.names = ["jonas"]
    return Guard(scanner, judge)


@seeded
@given(st.sampled_from([*PRIVATE, ("ask ", "jonas", " about it")]), st.sampled_from(DISGUISES), st.data())
async def test_a_disguise_never_lowers_the_level(guard: Guard, case, disguise, data) -> None:
    before, value, after = case
    start = data.draw(st.integers(0, len(value) - 1))
    end = data.draw(st.integers(start + 1, len(value)))
    disguised = before + value[:start] + disguise(value[start:end]) + value[end:] + after
    level = (await guard.judge(before + value + after)).level
    assert level > Level.C
    for text in (disguised, clean(disguised)):
        verdict, vault = await guard.judge(text), Vault()
        assert verdict.level >= level
        assert value not in Undisguised(vault.mask(vault.admit(text, verdict.findings), Level.A)).text


@seeded
@given(st.sampled_from(PRIVATE), st.booleans(), st.data())
async def test_a_split_never_lowers_the_level(guard: Guard, case, trimmed, data) -> None:
    whole = "".join(case)
    cut = data.draw(st.integers(1, len(case[0] + case[1]) - 1))
    first, second = (whole[:cut].strip(), whole[cut:].strip()) if trimmed else (whole[:cut], whole[cut:])
    verdicts = await guard.judge(first), await guard.judge(second, first)
    assert max(each.level for each in verdicts) >= (await guard.judge(whole)).level
    assert all(second[each.start : each.end] == each.value for each in verdicts[1].findings)


@pytest.mark.parametrize("encode", [base64.b64encode, base64.b16encode])
@pytest.mark.parametrize("case", PRIVATE)
async def test_an_encoded_text_keeps_its_level(guard: Guard, case, encode) -> None:
    text = "".join(case)
    encoded = await guard.judge(f"decode {encode(text.encode()).decode()}")
    assert encoded.level is (await guard.judge(text)).level


@pytest.mark.parametrize(
    ("previous", "text", "value"),
    [
        ("my db password is:", "kx9!Vq2mZp", "kx9!Vq2mZp"),
        ("my db password is:", "sunflowerpot", "sunflowerpot"),
        ("and so on, " * 400 + "the password is", "Tiger#2291 and the rest of the paste", "Tiger#2291"),
        ("I'll send the wiki's password separately.", "sunflower99", "sunflower99"),
        ("her passport number", "E12345678", "E12345678"),
        ("name,phone\nAnn,27123456", "Bo,27123457", "27123457"),
        ("the password is Tiger#", "2291x", "2291x"),
    ],
    ids=lambda text: text[-20:],
)
async def test_a_value_is_private_because_of_the_message_before(guard: Guard, previous, text, value) -> None:
    assert (await guard.judge(text)).level is Level.C
    verdict = await guard.judge(text, previous)
    assert (verdict.level, [each.value for each in verdict.findings]) == (Level.A, [value])


@pytest.mark.parametrize(
    "previous",
    [
        *(before + value for before, value, _ in PRIVATE),
        "how do I reset my password",
        "忘記密碼怎麼辦",
        "which phone should I buy",
        "房間很小",
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        "thanks",
        "OK",
        "what does HS code stand for",
        "k8s1.29 is out, what changed?",
        "明天再說",
        "5 more tips",
    ],
)
async def test_an_ordinary_next_message_stays_harmless(guard: Guard, previous, text) -> None:
    assert (await guard.judge(text, previous)).level is Level.C


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("\x1b[31mred\x1b[0m\x00 N\bNA\bAME\bE", "red NAME"),
        ("see " + tags("this"), "see this"),
        ("a\u200bb \ud83c", "ab ?"),
        ("x\ufe0f\ufe01\U000e0101", "x\ufe0f"),
    ],
)
def test_cleaning_leaves_nothing_that_the_sender_cannot_see(text: str, cleaned: str) -> None:
    assert clean(text) == cleaned


def test_cleaning_keeps_what_carries_meaning() -> None:
    text = "echo '\\033[31m' ①②\r\n\t10² 👩\u200d💻 ❤️ 🏴" + tags("gbsct") + "\U000e007f"
    assert clean(text) == text
