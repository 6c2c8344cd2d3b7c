"""Words to draw from: the lists in words/, those of the real text, and Faker's names and addresses."""

import tomllib
from functools import cache
from pathlib import Path
from random import Random

from faker import Faker

from config.encoder import WELL_KNOWN
from pipeline.guard.encoder.well_known import read_names
from pipeline.text import HAN

_ENGLISH_LOCALES = ("en_US", "en_GB", "en_IE", "en_IN", "en_NZ", "en_AU", "en_CA")
_OTHER_LOCALES = (
    *("de_DE", "fr_FR", "es_ES", "es_MX", "it_IT", "pt_BR", "pt_PT", "nl_NL", "sv_SE", "da_DK", "no_NO"),
    *("fi_FI", "pl_PL", "cs_CZ", "hu_HU", "hr_HR", "sl_SI", "ro_RO", "tr_TR", "id_ID", "et_EE", "is_IS"),
    *("vi_VN", "en_KE", "en_NG", "de_AT", "fr_CH", "ru_RU", "el_GR", "en_PK", "en_TH"),
)
_WORDS = Path(__file__).parent / "words"
_ONSETS = (*"bcdfghjklmnprstvwz", "br", "cl", "dr", "fl", "gr", "kr", "pl", "qu", "sh", "st", "th", "tr", "")
_VOWELS = (*"aaaeeeiiooouy", "ai", "ea", "io", "ou")
_ENDS = (*"lmnnrrsstx", "", "", "", "", "", "", "ck", "nd", "nt", "ll", "ly")


def has_han(text: str) -> bool:
    return HAN.search(text) is not None


def language_of(text: str) -> str:
    """The suffix of the word lists and frames that suit the text."""
    return "zh" if has_han(text) else "en"


@cache
def _pool(name: str) -> list[str]:
    """Public names that a colleague or a project might also bear are in words/; the rest are well known."""
    return read_names(path for folder in (_WORDS, WELL_KNOWN) for path in folder.glob(f"{name}.txt"))


@cache
def frames(group: str, name: str) -> list[str]:
    listed: list[str] = tomllib.loads((_WORDS / "frames.toml").read_text(encoding="utf-8"))[group][name]
    return listed


class Pools:
    def __init__(self, random: Random, real_words: dict[str, list[str]] | None = None) -> None:
        self.random = random
        self._real_words = real_words or {}
        self._fakers = {
            locale: Faker(locale, use_weighting=False) for locale in _ENGLISH_LOCALES + _OTHER_LOCALES
        }
        self._seed_fakers()

    def seed(self, seed: str) -> None:
        self.random.seed(seed)
        self._seed_fakers()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def word(self, pool: str) -> str:
        return self.random.choice(_pool(pool))

    def real_word(self, sort: str, share: float) -> str | None:
        """A word from the real text's lists, for that share of calls. None without the real text."""
        words = self._real_words.get(sort)
        return self.random.choice(words) if words and self.chance(share) else None

    def invented_word(self) -> str:
        """Pronounceable, and in no list: most firms' and systems' names are like that."""
        choice = self.random.choice
        return "".join(choice(_ONSETS) + choice(_VOWELS) for _ in range(choice([2, 2, 2, 3]))) + choice(_ENDS)

    def character(self, pool: str) -> str:
        return self.random.choice(self.word(pool))

    def frame(self, group: str, name: str) -> str:
        return self.random.choice(frames(group, name))

    def faker(self) -> Faker:
        return self._fakers[self.random.choice(_ENGLISH_LOCALES if self.chance(0.5) else _OTHER_LOCALES)]

    def _seed_fakers(self) -> None:
        for faker in self._fakers.values():
            faker.seed_instance(self.random.getrandbits(32))
