"""The one way out to a chat."""

from typing import NewType

from pipeline.guard import placeholders
from pipeline.guard.glossary_rows import Row
from pipeline.guard.normalise import Edit
from pipeline.guard.samples import is_textbook
from pipeline.guard.scanner import Scanner
from pipeline.guard.spans import Cover, apply_edits
from pipeline.guard.term_index import Haystack, Hit
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import SEALED_KINDS, Kind
from pipeline.policy.holdback import unsettled_from

Relayed = NewType("Relayed", str)
"""Text that has passed the relay gate."""

_PAIRED_MARKS = ("**", "__", "~~", "||", "`", "*")
_UNSETTLED = 500
"""So many characters at the end of a stream are always filtered afresh."""


class RelayGate:
    def __init__(self, scanner: Scanner, restore_names: bool) -> None:
        self._scanner = scanner
        self._restore_names = restore_names

    def relay(self, text: str, vault: Vault) -> Relayed:
        """Restores this conversation's names, and hides what no chat may see."""
        return self.redact(self._restored(text, vault), vault)

    def redact(self, text: str, vault: Vault) -> Relayed:
        """Hides the same as `relay`, and leaves every placeholder as it stands."""
        return Relayed(apply_edits(text, self._hidden(text, vault)))

    def relay_unfinished(self, text: str, vault: Vault) -> Relayed:
        """As much of a reply as is safe to show, whatever follows."""
        text = self._restored(placeholders.without_unfinished(text), vault)

        def known_term_from(beginning: str) -> int:
            haystack = Haystack(beginning)
            glossary = self._scanner.glossary.terms.index
            return min(vault.unfinished_from(haystack), glossary.unfinished_from(haystack))

        cut = unsettled_from(text, known_term_from)
        edits = [edit for edit in self._hidden(text, vault) if edit[0] < cut]
        return Relayed(apply_edits(text[:cut], edits))

    def stream(self, vault: Vault) -> "StreamFilter":
        return StreamFilter(self, vault)

    def _restored(self, text: str, vault: Vault) -> str:
        return vault.restore(text, sealed=False, names=self._restore_names)

    def _hidden(self, text: str, vault: Vault) -> list[Edit]:
        """The vault's edits come first: where two cover the same span, its numbered placeholder wins."""
        haystack = Haystack(text)
        known = [
            (start, end, entry.placeholder)
            for start, end, entry in vault.search(haystack)
            if entry.sealed or not self._restore_names
        ]
        new = [
            (finding.start, finding.end, placeholders.unnumbered(finding.kind))
            for finding in self._scanner.scan(text)
            if finding.kind in SEALED_KINDS and not is_textbook(finding)
        ]
        return [_balanced(text, *edit) for edit in (*known, *new, *self._other_customers(haystack, vault))]

    def _other_customers(self, haystack: Haystack, vault: Vault) -> list[Edit]:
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
        shown = Cover((start, end) for start, end, row in customers if row in own)
        masked = placeholders.unnumbered(Kind.ORG)
        return [(start, end, masked) for start, end, _ in customers if not shown.contains(start, end)]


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

    def __init__(self, gate: RelayGate, vault: Vault) -> None:
        self._gate = gate
        self._vault = vault
        self._chunks: list[str] = []
        self._settled_length = 0
        self._settled = ""

    def feed(self, chunk: str) -> None:
        self._chunks.append(chunk)

    def visible(self) -> Relayed:
        """All that is safe to show so far."""
        recent = "".join(self._chunks)[self._settled_length :]
        shown = self._gate.relay_unfinished(recent, self._vault)
        visible = Relayed(self._settled + shown)
        if len(recent) > 2 * _UNSETTLED:
            self._settle(recent, shown)
        return visible

    def finish(self) -> Relayed:
        return self._gate.relay("".join(self._chunks), self._vault)

    def _settle(self, recent: str, shown: str) -> None:
        """Splits after a line or a sentence, if the two parts filter just as the whole did."""
        split = max(recent.rfind(mark, 0, -_UNSETTLED) for mark in ("\n", "。")) + 1
        if split < _UNSETTLED // 2:
            return
        head = self._gate.relay(recent[:split], self._vault)
        if head + self._gate.relay_unfinished(recent[split:], self._vault) == shown:
            self._settled += head
            self._settled_length += split
