"""The one way out to a chat."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from config.texts import Language, say
from pipeline.events import Relayed
from pipeline.guard import placeholders
from pipeline.guard.glossary_rows import Row
from pipeline.guard.normalise import Edit, Span
from pipeline.guard.samples import is_textbook
from pipeline.guard.scanner import Scanner
from pipeline.guard.spans import SpanSet, apply_edits
from pipeline.guard.term_index import Haystack, Hit
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import SEALED_KINDS, Finding, Kind
from pipeline.policy.holdback import unsettled_from

_PAIRED_MARKS = ("**", "__", "~~", "||", "`", "*")
_UNSETTLED = 500
"""So many characters at the end of a stream are always filtered afresh."""
_CELL = r"(?:[+A-Z]|\(\+?)?\d{1,10}\)?|[A-Z]"
_NUMBER_CELLS = re.compile(
    rf"(?<![\w.,-])(?:{_CELL})(?:(?:[ *`]{{0,24}}[|\t][ *`]{{0,24}}(?:{_CELL})){{1,19}}"
    rf"|(?:[ |]{{0,24}}\n[ |]{{0,24}}(?:{_CELL})(?=[ |]{{0,24}}$)){{1,19}})(?![\w-]|[.,]\d)",
    re.MULTILINE,
)
_NO_FIGURE = re.compile(r"(?<!\w)(?:0\d\d|\+)")


class FilteredReply(NamedTuple):
    text: Relayed
    masked: Counter[Kind]
    """How many different values of each kind were hidden on the way out, for the footer."""


class _Hidden(NamedTuple):
    kind: Kind
    edit: Edit


class RelayGate:
    def __init__(self, scanner: Scanner, restore_names: bool) -> None:
        self._scanner = scanner
        self._restore_names = restore_names

    def relay(self, text: str, vault: Vault) -> Relayed:
        """Restores this conversation's names, and hides what no chat may see."""
        return self.filter(text, vault).text

    def filter(self, text: str, vault: Vault, *, from_cloud: bool = False) -> FilteredReply:
        """`relay` for a model's text. A cloud knows no private phone number, so one that it wrote passes."""
        text = self._restored(text, vault)
        hidden = self._hidden(text, vault, from_cloud)
        values = {(kind, text[start:end]) for kind, (start, end, _) in hidden}
        shown = apply_edits(text, (each.edit for each in hidden))
        return FilteredReply(Relayed(shown), Counter(kind for kind, _ in sorted(values)))

    def redact(self, text: str, vault: Vault) -> Relayed:
        """Hides the same as `relay`, and leaves every placeholder as it stands."""
        return Relayed(apply_edits(text, (each.edit for each in self._hidden(text, vault, from_cloud=False))))

    def redact_sent(self, sent: str, vault: Vault, language: Language) -> Relayed:
        """Hides the same in a text that has left, under a mark that nobody takes for a placeholder."""
        mark = say(language, "why.left_as_written")
        hidden = self._hidden(sent, vault, from_cloud=False)
        return Relayed(apply_edits(sent, ((*each.edit[:2], mark) for each in hidden)))

    def fillable(self, relayed: str, vault: Vault) -> dict[str, str]:
        """The identifiers that may be put back into a reply on its asker's own screen. Never a credential."""
        return {name: value for name, value in vault.typed_identifiers().items() if name in relayed}

    def without_credentials(self, typed: str, vault: Vault) -> str:
        """A user's own text, to be shown to them again."""
        edits = [
            (*hit[:2], hit.item.placeholder)
            for hit in vault.search(Haystack(typed))
            if hit.item.kind is Kind.SECRET
        ]
        edits += [
            (each.start, each.end, placeholders.unnumbered(Kind.SECRET))
            for each in self._scanner.scan(typed)
            if each.kind is Kind.SECRET
        ]
        apart: list[Edit] = []
        for start, end, placeholder in sorted(edits, key=lambda edit: edit[0]):
            if apart and start < apart[-1][1]:
                apart[-1] = (apart[-1][0], max(end, apart[-1][1]), apart[-1][2])
            else:
                apart.append((start, end, placeholder))
        return apply_edits(typed, apart)

    def relay_unfinished(self, text: str, vault: Vault, *, from_cloud: bool = False) -> Relayed:
        """As much of a reply as is safe to show, whatever follows."""
        text = self._restored(placeholders.without_unfinished(text), vault)

        def known_term_from(beginning: str) -> int:
            haystack = Haystack(beginning)
            glossary = self._scanner.glossary.terms
            return min(vault.unfinished_from(haystack), glossary.unfinished_from(haystack))

        cut = unsettled_from(text, known_term_from)
        edits = [edit for _, edit in self._hidden(text, vault, from_cloud) if edit[0] < cut]
        return Relayed(apply_edits(text[:cut], edits))

    def stream(self, vault: Vault, *, from_cloud: bool = False) -> "StreamFilter":
        return StreamFilter(self, vault, from_cloud)

    def _restored(self, text: str, vault: Vault) -> str:
        return vault.restore(text, sealed=False, names=self._restore_names)

    def _hidden(self, text: str, vault: Vault, from_cloud: bool) -> list[_Hidden]:
        """A value that the vault holds keeps its numbered placeholder."""
        haystack = Haystack(text)
        hits = vault.search(haystack)
        known = [hit for hit in hits if hit.item.sealed or not (self._restore_names or hit.item.public)]
        settled = SpanSet(hit[:2] for hit in (*known, *(hit for hit in hits if hit.item.public)))
        new = [
            (finding.kind, finding.start, finding.end)
            for finding in (*self._scanner.scan(text), *self._spread_over_cells(text))
            if finding.kind in SEALED_KINDS and not is_textbook(finding)
            if not (from_cloud and finding.kind is Kind.PHONE)
        ]
        new += [(Kind.ORG, start, end) for start, end in self._other_customers(haystack, vault)]
        edits = [(entry.kind, (start, end, entry.placeholder)) for start, end, entry in known]
        edits += [
            (kind, (start, end, placeholders.unnumbered(kind)))
            for kind, start, end in new
            if not settled.contains(start, end)
        ]
        hidden, reach = [], 0
        for kind, (start, end, placeholder) in sorted(edits, key=lambda each: (each[1][0], -each[1][1])):
            if end > reach:  # A value inside another is hidden, and counted, with it.
                hidden.append(_Hidden(kind, _balanced(text, start, end, placeholder)))
                reach = end
        return hidden

    def _spread_over_cells(self, text: str) -> Iterator[Finding]:
        """Numbers whose groups stand in neighbouring cells, or one on each line.

        A row of figures now and then passes for a card or a phone. So after one row that is no such number,
        only a number that begins as no figure does is taken for one.
        """
        among_figures, last_end = False, 0
        for run in _NUMBER_CELLS.finditer(text):
            among_figures &= text.find("\n\n", last_end, run.start()) < 0
            last_end = run.end()
            no_figure = _NO_FIGURE.search(text, *run.span())
            if among_figures and not no_figure:
                continue
            # The run may open with a row's number, or a later group may begin with a zero.
            starts = dict.fromkeys((run.start(), (no_figure or run).start()))
            found = [each for start in starts for each in self._as_one_number(text, start, run.end())]
            among_figures |= not found
            yield from found[:1]

    def _as_one_number(self, text: str, start: int, end: int) -> Iterator[Finding]:
        cells = re.findall(_CELL, text[start:end])
        is_figure = cells[0].isdigit() and cells[0][0] != "0" and max(map(len, cells)) > 1
        for number in (" ".join(cells),) if is_figure else (" ".join(cells), "".join(cells)):
            whole = (each for each in self._scanner.scan(number) if each.value == number)
            yield from (replace(each, start=start, end=end) for each in whole)

    def _other_customers(self, haystack: Haystack, vault: Vault) -> list[Span]:
        """Customers that nobody typed in this conversation, under any of their names."""
        terms = self._scanner.glossary.terms
        customers = [
            hit
            for hit in terms.search(haystack)[0]
            if hit.item.kind == "customer" and not _is_everyday_word(haystack.original, hit)
        ]
        if not customers:
            return []
        typed = Haystack(placeholders.BLANK.join(vault.typed_values() if self._restore_names else []))
        own = {hit.item for hit in terms.search(typed)[0]}
        shown = SpanSet((start, end) for start, end, row in customers if row in own)
        return [(start, end) for start, end, _ in customers if not shown.contains(start, end)]


def _balanced(text: str, start: int, end: int, placeholder: str) -> Edit:
    """A value may hold one half of a pair of Markdown marks. The other half goes with it."""
    for mark in _PAIRED_MARKS:
        if text.count(mark, start, end) % 2:
            if text.endswith(mark, 0, start):
                start -= len(mark)
            elif text.startswith(mark, end):
                end += len(mark)
    return start, end, placeholder


def _is_everyday_word(text: str, hit: Hit[Row]) -> bool:
    """Models give a firm its capital, so "the target value" is not about the customer Target."""
    word = text[hit.start : hit.end]
    is_in_an_address = text.endswith(("@", "//", "www."), 0, hit.start) or text.startswith(".com", hit.end)
    is_plain = word.isascii() and word.isalpha() and word.islower() and not is_in_an_address
    return is_plain and word.title() in (hit.item.term, *hit.item.aliases)


class StreamFilter:
    """One reply, as it arrives. Its settled beginning is filtered once, so a long reply stays cheap."""

    def __init__(self, gate: RelayGate, vault: Vault, from_cloud: bool) -> None:
        self._filter = partial(gate.filter, vault=vault, from_cloud=from_cloud)
        self._unfinished = partial(gate.relay_unfinished, vault=vault, from_cloud=from_cloud)
        self._chunks: list[str] = []
        self._settled_length = 0
        self._settled = ""

    def feed(self, chunk: str) -> None:
        self._chunks.append(chunk)

    def visible(self) -> Relayed:
        """All that is safe to show so far."""
        recent = "".join(self._chunks)[self._settled_length :]
        shown = self._unfinished(recent)
        visible = Relayed(self._settled + shown)
        if len(recent) > 2 * _UNSETTLED:
            self._settle(recent, shown)
        return visible

    def _settle(self, recent: str, shown: str) -> None:
        """Splits after a line or a sentence, if the two parts filter just as the whole did."""
        split = max(recent.rfind(mark, 0, -_UNSETTLED) for mark in ("\n", "。")) + 1
        if split < _UNSETTLED // 2:
            return
        head = self._filter(recent[:split]).text
        if head + self._unfinished(recent[split:]) == shown:
            self._settled += head
            self._settled_length += split
