"""Finds an admin's search words in a text, however they were spelt there."""

import re
from collections.abc import Iterable

from pipeline.guard.glossary import Terms
from pipeline.guard.normalise import Span, fold
from pipeline.guard.short_forms import short_forms
from pipeline.guard.term_index import Haystack, TermIndex, skeleton

_SHORT = 3


class WordSearch:
    """Finds the words anywhere, even inside a longer word, and `other_names` as the guard would."""

    def __init__(self, words: str, other_names: Iterable[str] = ()) -> None:
        self.other_names = list(other_names)
        self._literal = re.compile(re.escape(words), re.IGNORECASE)
        self._letters = skeleton(fold(words))
        # A few Latin letters would be found across any two words.
        self._anywhere = len(self._letters) > _SHORT or not self._letters.isascii()
        self._index = TermIndex((name, None) for name in (words, *self.other_names))

    @classmethod
    def with_glossary(cls, words: str, terms: Terms) -> "WordSearch":
        """A listed name is sought by its aliases too, and a legal name by its short forms."""
        rows = (*terms.rows_called(words), *terms.allowed_rows_called(words))
        names = [words, *(name for row in rows for name in row.names)]
        names += [form for name in names for form in short_forms(name)]
        return cls(words, list({fold(name): name for name in names}.values())[1:])

    def find(self, text: str) -> Span | None:
        if match := self._literal.search(text):
            return match.span()
        haystack = Haystack(text)
        for reading in haystack.readings if self._anywhere else ():
            if (at := reading.skeleton.find(self._letters)) >= 0:
                first, last = reading.positions[at], reading.positions[at + len(self._letters) - 1]
                return reading.original_span(first, last + 1)
        return max(((start, end) for start, end, _ in self._index.search(haystack)), default=None)
