"""Tells an everyday word from a name, by English and Chinese dictionaries that load on first use."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from pipeline.guard.normalise import fold
from pipeline.text import HAN

# Counts in each dictionary's own corpus. Both list well-known firms too, nearly all below these.
_COMMON_IN_ENGLISH = 400
_COMMON_IN_CHINESE = 100
_COMMON_CHINESE_NAME = 1000
"""Jieba tags many everyday words as names, so a word with such a tag is a name only if it is rare."""
_COMMON_CHARACTER = 20_000
_PERSON_OR_FIRM_TAGS = ("nr", "nt")
_NAME_TAGS = (*_PERSON_OR_FIRM_TAGS, "nz")
_PLACE_TAG = "ns"
_CITY_TAGS = (_PLACE_TAG, "nr")
# The time zone database lacks these provinces and cities, with which many firms' names begin.
_PLACES_IN_CHINA_AND_TAIWAN = """
    anhui beijing changsha changzhou chengdu chongqing dalian dongguan foshan fujian fuzhou guangdong guangxi
    guangzhou hangzhou hebei hefei henan hubei huizhou hunan jiangsu jiangxi jinan kunshan liaoning nanjing
    ningbo qingdao shaanxi shandong shenyang shenzhen sichuan suzhou tianjin wenzhou wuhan wuxi xiamen yiwu
    yunnan zhejiang zhengzhou zhongshan zhuhai changhua chiayi hsinchu hualien kaohsiung keelung miaoli
    pingtung taichung tainan taoyuan yilan yunlin
"""
_BRITISH = ((r"our(?=s?$)", "or"), (r"re(?=s?$)", "er"), (r"is(?=e|ation)", "iz"))


@lru_cache(maxsize=100_000)
def is_ordinary(word: str) -> bool:
    """Whether one folded word is an everyday word, a number or a place."""
    if word.isdigit() or len(word) < 2:
        return True
    if HAN.search(word):
        return _is_ordinary_chinese(word)
    return is_english_word(word) or word in _clippings()


def is_english_word(word: str) -> bool:
    spellings = (word, *(re.sub(british, american, word) for british, american in _BRITISH))
    return word in places() or not _english().isdisjoint(spellings)


def is_rare_english_word(word: str) -> bool:
    """Trades are among these, such as `petrochemical`, but so are some names."""
    return word in _english(1)


def chinese_words(folded: str) -> list[str]:
    """Characters that form no word of the dictionary stand alone."""
    return list(_jieba().cut(folded, False))


def is_chinese_place(word: str) -> bool:
    """Jieba tags many rare trade names as places, so a rare one must be a city or a county."""
    if _tag(word) == _PLACE_TAG and _jieba().suggest_freq(word) >= _COMMON_IN_CHINESE:
        return True
    return _tag(word + "市") in _CITY_TAGS or _tag(word + "县") in _CITY_TAGS


def is_common_in_chinese(word: str) -> bool:
    return bool(_jieba().suggest_freq(word) >= _COMMON_CHINESE_NAME)


@cache
def places() -> frozenset[str]:
    """Countries and large cities in English."""
    tables: Mapping[str, int] = {"iso3166.tab": 1, "zone.tab": 2}
    names = (
        line.split("\t")[column].rpartition("/")[2].replace("_", " ")
        for table, column in tables.items()
        for line in (files("tzdata.zoneinfo") / table).read_text(encoding="utf-8").splitlines()
        if not line.startswith("#")
    )
    return frozenset(fold(name.partition(" (")[0]) for name in (*names, *_PLACES_IN_CHINA_AND_TAIWAN.split()))


@cache
def _english(least_count: int = _COMMON_IN_ENGLISH) -> frozenset[str]:
    from spellchecker import SpellChecker

    counts = SpellChecker().word_frequency.dictionary
    return frozenset(word for word, count in counts.items() if count >= least_count)


@cache
def _clippings() -> frozenset[str]:
    """The short beginnings of words, which are used as words: tech, eco, bio."""
    return frozenset(word[:size] for word in _english() for size in (3, 4))


@cache
def _jieba() -> Any:
    import rjieba

    return rjieba


def _tag(word: str) -> str | None:
    """None unless the dictionary holds the word."""
    tagged = _jieba().tag(word, False) if _jieba().has_word(word) else []
    return str(tagged[0][1]) if len(tagged) == 1 else None


def _is_ordinary_chinese(word: str) -> bool:
    if is_chinese_place(word):
        return True
    count = _jieba().suggest_freq
    if (tag := _tag(word)) is None:
        # Two everyday words of one character each, such as 我的.
        return len(word) == 2 and min(map(count, word)) >= _COMMON_CHARACTER
    if len(word) >= 4:
        return not tag.startswith(_PERSON_OR_FIRM_TAGS) and is_ordinary(word[:2])
    least = _COMMON_CHINESE_NAME if tag.startswith(_NAME_TAGS) else _COMMON_IN_CHINESE
    return bool(count(word) >= least)
