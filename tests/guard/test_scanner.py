import pytest

from config.guard import GuardSettings, PatternSettings
from config.section import ConfigError
from pipeline.guard.glossary import Glossary
from pipeline.guard.glossary_edits import add_row
from pipeline.guard.glossary_rows import Row
from pipeline.guard.scanner import Scanner, neutralise
from pipeline.guard.verdict import Kind, Level


def found(scanner: Scanner, text: str) -> list[str]:
    findings = scanner.scan(text)
    assert all(text[finding.start : finding.end] == finding.value for finding in findings)
    return [finding.value for finding in findings]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("🎉🎉請找王小明", "王小明"),
        ("给宏远纸业报价", "宏远纸业"),
        ("問陳\u200b美\u200b玲", "陳\u200b美\u200b玲"),
        ("請問ＮＯＲＶＡＮＥ的單", "ＮＯＲＶＡＮＥ"),
        ("陳 美 玲", "陳 美 玲"),
        ("ask JOSE  ORTIZ", "JOSE  ORTIZ"),
        ("cc meiling.chen", "meiling.chen"),
        ("getNorvaneOrders()", "Norvane"),
        ("norvane2024_q3.xlsx", "norvane"),
        ("Norvane™", "Norvane"),
        ("n o r v a n e", "n o r v a n e"),
        ("…½ 跟Al說", "Al"),
        ("A1234\u200d56789", "A1234\u200d56789"),
        ("what is ¤ý¤p©ú in this export?", "¤ý¤p©ú"),
        ("writtenforNorvanelastspring", "Norvane"),
        ("quotewrittenfornorvanelastspring", "norvane"),
        ("myidisF228719359please", "F228719359"),
        ("①0912345678", "0912345678"),
        ("half a pair \ud83c then 王小明", "王小明"),
    ],
)
def test_a_value_is_found_in_any_spelling(scanner: Scanner, text: str, value: str) -> None:
    assert found(scanner, text) == [value]


@pytest.mark.parametrize(
    "text",
    [
        "Also, Al2O3 is not able to melt",
        "Mapleton, unmapled and getMapletreeOf",
        "房間很小，明天再說",
        "房間很小 明天再說",
        "f :: Int -> Int",
        "git revert 3f786850e387550fdab836ed7e6dc881de23001b",
        "id 550e8400-e29b-41d4-a716-446655440000",
        "2024-03-15T10:30:00.123456+08:00, 1710469800 and 1710469800123",
        "upgrade from 10.2.1 to v10.12.4.7",
        "訂單編號 202403150001234 查不到",
        "2^64 = 18446744073709551616 and pi = 3.141592653589793",
        "ISBN 978-0-306-40615-7",
        "export API_KEY=YOUR_API_KEY; curl localhost:8080 192.168.1.1 user@example.com",
        "密碼是[SECRET_1], postgres://app:[SECRET_2]@[HOST_1]/db, [EMAIL_1]",
        "password: [SECRET] and phone: [PHONE]",
        "±½°C, ±0.5 °C, 5 µm², £5–£10, «été», ¿Qué? préférence, Müßiggang",
        "how do I reset a forgotten password?",
    ],
)
def test_ordinary_text_and_samples_yield_nothing(scanner: Scanner, text: str) -> None:
    assert found(scanner, text) == []


def test_glossary_kinds_set_kind_and_level(scanner: Scanner) -> None:
    assert [(finding.kind, finding.level) for finding in scanner.scan("宏遠, 王小明, Maple")] == [
        (Kind.ORG, Level.A),
        (Kind.PERSON, Level.B),
        (Kind.PROJECT, Level.B),
    ]


def test_overlaps_merge_and_the_sealed_kind_wins(scanner: Scanner) -> None:
    (finding,) = scanner.scan("寄到 13812345678@tidewell.com")
    assert (finding.value, finding.kind, finding.level) == ("13812345678@tidewell.com", Kind.PHONE, Level.A)


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("bob@tidewell.com", Level.B),
        ("bob@mail.Tidewell.com", Level.B),
        ("https://git.tidewell.com/x", Level.B),
        ("send.py\nREPLY_TO = 'bob@harbour.org'", Level.B),
        ("leads.csv\nbob@harbour.org", Level.A),
        ("bob@tidewell.com.cn", Level.A),
        ("bob@not-tidewell.com", Level.A),
        ("norvane@tidewell.com", Level.A),
    ],
)
def test_an_address_is_level_b_only_at_the_company_or_in_a_program(
    scanner: Scanner, text: str, level: Level
) -> None:
    assert [finding.level for finding in scanner.scan(text)] == [level]


def test_the_allow_list_removes_only_what_it_covers(scanner: Scanner) -> None:
    assert found(scanner, "Maple Syrup at the Maple launch, 電話 0800-080-123") == ["Maple"]


def test_allowed_terms_become_neutral_words_of_the_same_length(scanner: Scanner) -> None:
    text = "buy maple syrup for 王小明"
    assert neutralise(text, scanner.scan_with_allowed(text)[1]) == "buy something   for 王小明"


def own(**fields: object) -> Scanner:
    return Scanner(
        GuardSettings(patterns={"contract": PatternSettings.model_validate(fields)}), Glossary(None)
    )


def test_an_own_pattern_is_blind_to_case_width_and_script() -> None:
    (finding,) = own(pattern=r"合約（(?P<value>CT-\d{4})）", level="B").scan("看合约(ｃｔ-2291)")
    assert (finding.value, finding.level, finding.source) == ("ｃｔ-2291", Level.B, "contract")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"pattern": r"(?<=CT)\d+"}, "look-around"),
        ({"pattern": r"\d*"}, "matches empty text"),
        ({"pattern": r"CT-\d{4}", "finds": ["CT-12"]}, "example 1 of `finds`"),
        ({"pattern": r"CT-\d{4}", "ignores": ["x", "ACT-1234"]}, "example 2 of `ignores`"),
    ],
)
def test_a_bad_own_pattern_is_named_at_start(fields: dict[str, object], message: str) -> None:
    with pytest.raises(ConfigError, match=f"guard.patterns.contract.*{message}"):
        own(**fields)


def test_a_text_that_was_clean_is_found_out_once_the_glossary_changes(tmp_path) -> None:
    (file := tmp_path / "glossary.csv").write_text("term,kind,aliases\n")
    scanner, text = Scanner(GuardSettings(), Glossary(file)), "when does Quillon ship?"
    assert scanner.rescan(text) == scanner.rescan(text) == []

    scanner.glossary.apply(add_row(Row("Quillon", "project", ())))

    assert [[finding.value for finding in scanner.rescan(text)] for _ in range(2)] == [["Quillon"]] * 2
