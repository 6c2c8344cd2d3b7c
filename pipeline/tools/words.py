"""The words of a text that carry its meaning, for telling whether two texts speak of one thing."""

import re
from collections.abc import Collection

from pipeline.text import HAN, HAN_RANGE
from pipeline.tools.times.reading import normalise


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FILLER = word_set(
    """a about actually all also am an and any anything appointment are around at be better book by
    calendar can change could d do does event fine for from go good great have how i if in instead is
    it its just let lets ll m make maybe me meeting meetings my no not of off ok okay on one or our
    please pls re room rooms s say should so sure t take thanks that the their them then there they
    this time to try up us use ve w we what when which will with works would yes you your"""
)
_HAN_FILLER = re.compile(
    "会议室|会议|可以|一下|找?一[个间场]|帮|[我你的了吗吧呢啊把请就那这个和跟与在是好改成到订用间场会]"
)
_ENDING = re.compile(r"(?<=\w{3})s$|(?<=\w{5})ing$")
_WORD = re.compile(rf"[{HAN_RANGE}]+|[^\W{HAN_RANGE}_]+")


def content_words(text: str) -> set[str]:
    """Chinese has no spaces, so there each pair of characters counts as a word."""
    words: set[str] = set()
    for word in _WORD.findall(_HAN_FILLER.sub(" ", normalise(text))):
        if HAN.match(word):
            words.update(word[at : at + 2] for at in range(len(word) - 1))
        elif word not in _FILLER:
            words.add(_ENDING.sub("", word))
    return words


def meaningful_span(text: str, also_filler: Collection[str]) -> tuple[int, int]:
    """Of a folded text, from its first word that carries meaning to its last."""
    blanked = _HAN_FILLER.sub(lambda match: " " * len(match[0]), text)
    words = [each for each in _WORD.finditer(blanked) if content_words(each[0]).difference(also_filler)]
    return (words[0].start(), words[-1].end()) if words else (0, 0)


def occurrences(phrase: str, text: str) -> list[re.Match[str]]:
    """The phrase as whole words. Both are folded."""
    if not phrase or phrase not in text:
        return []
    before, after = (_is_latin(phrase[0]), _is_latin(phrase[-1]))
    return list(re.finditer("(?<![a-z0-9])" * before + re.escape(phrase) + "(?![a-z0-9])" * after, text))


def find(phrase: str, text: str) -> re.Match[str] | None:
    """A phrase as anybody spelled it, in a folded text."""
    return next(iter(occurrences(normalise(phrase), text)), None)


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalnum()
