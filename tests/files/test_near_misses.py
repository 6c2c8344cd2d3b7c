import pytest

from pipeline.guard.glossary import Glossary
from pipeline.guard.near_misses import near_misses
from pipeline.guard.scanner import Scanner


@pytest.fixture
def found(make_settings):
    settings = make_settings()
    scanner = Scanner(settings.guard, Glossary(settings.glossary))
    return lambda text, spoken: [each.value for each in near_misses(scanner, text, spoken=spoken)]


@pytest.mark.parametrize(
    ("text", "spoken", "expected"),
    [
        ("sent toAcmePunpstoday", False, ["AcmePunps"]),
        ("B1uefin and Dona Whitiack", False, ["B1uefin", "Dona Whitiack"]),
        ("請寄給宏逹幫浦的人", False, ["宏逹幫浦"]),
        ("call O937-l84-265", False, ["O937-l84-265"]),
        ("write to mirlwick72 @gma\nil.com today", False, ["mirlwick72 @gma\nil.com"]),
        ("a note to Akmei pumps today", True, ["Akmei pumps"]),
        ("請寄給紅達邦普的人", True, ["紅達邦普"]),
        ("draw blue lines, and name the pumps", False, []),
        ("請幫忙把藍色的表格寄出去", True, []),
    ],
)
def test_a_near_miss_counts_and_ordinary_words_do_not(found, text, spoken, expected):
    assert found(text, spoken) == expected
