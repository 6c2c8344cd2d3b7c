"""Makes each epoch's messages from the written ones, so that no two epochs are alike."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from opencc import OpenCC

from pipeline.guard.verdict import Level, Reason
from training import conversations, twins
from training.examples import Example, Piece, Task, parse_pieces
from training.pools import Pools, has_han, language_of
from training.values import other_value

_LONG_CHARACTERS = 140
_PASTE_CHARACTERS = 560
_REASON_OF_MARK = {
    "org": Reason.PARTY,
    "phone": Reason.IDENTIFIER,
    "id": Reason.IDENTIFIER,
    "secret": Reason.CREDENTIAL,
}


class Augmenter:
    def __init__(self, examples: Sequence[Example], pools: Pools) -> None:
        self._pools = pools
        self._scripts = {"zh-CN": OpenCC("t2s").convert, "zh-TW": OpenCC("s2tw").convert}
        alone = [each for each in examples if not each.earlier]
        harmless = [each for each in alone if each.level is Level.C]
        self._pastes = [each for each in harmless if len(each.text) > _LONG_CHARACTERS]
        self._harmless = _by_language(harmless)
        self._private = _by_language([each for each in alone if each.level is not Level.C])

    def varied(self, examples: Iterable[Example]) -> Iterator[Example]:
        for written in examples:
            example = with_other_values(_with_evident_reasons(written), self._pools)
            made = self._in_conversation(example) if example.earlier else self._alone(example)
            yield from (self._restyled(each) for each in made if each and each.text.strip())

    def _alone(self, example: Example) -> Iterator[Example | None]:
        pools, chance = self._pools, self._pools.chance
        yield self._in_surroundings(example)
        for twin, share in (
            (twins.harmless_twin, 0.25),
            (twins.stranger_twin, 0.5),
            (twins.named_twin, 0.25),
            (twins.masked_twin, 0.4 if example.reasons else 0.1),
        ):
            yield twin(example, pools) if chance(share) else None
        yield conversations.split_before_value(example) if chance(0.2) else None
        yield from twins.word_twins(pools) if chance(0.02) else ()

    def _in_conversation(self, example: Example) -> Iterator[Example | None]:
        chance, other = self._pools.chance, self._other_message(example)
        yield conversations.with_older_turn(example, other) if chance(0.2) else example
        yield conversations.without_earlier(example) if chance(0.4) else None
        yield conversations.follow_up_of(example, other) if chance(0.5) else None
        yield from (
            conversations.changes_of_plan(language_of(example.text), self._pools) if chance(0.07) else ()
        )

    def _in_surroundings(self, example: Example) -> Example:
        chance = self._pools.chance
        if chance(0.1):
            example = self._framed(example)
        elif chance(0.07):
            example = self._quoted(example)
        if len(example.text) < _LONG_CHARACTERS and self._pastes and chance(0.04):
            return self._inside_paste(example)
        if chance(0.02):
            return self._among_messages(example)
        return (
            conversations.after_other_talk(example, self._other_message(example)) if chance(0.06) else example
        )

    def _other_message(self, example: Example, private_share: float = 0.5) -> Example:
        pool = self._private if self._pools.chance(private_share) else self._harmless
        return with_other_values(
            self._pools.random.choice(pool[has_han(example.text)] or [example]), self._pools
        )

    def _framed(self, example: Example) -> Example:
        """A few words around the message. Whoever they name makes any topic private."""
        level = self._pools.random.choices([Level.C, Level.B, Level.A], weights=[10, 9, 1])[0]
        example = self._inside(example, self._pools.frame(language_of(example.text), level.name))
        if level is Level.A:
            party = {Reason.PARTY}
            ruled_out = example.ruled_out if example.level is Level.A else frozenset(Reason)
            example = replace(example, reasons=example.reasons | party, ruled_out=ruled_out - party)
        return replace(example, level=max(level, example.level or Level.C))

    def _quoted(self, example: Example) -> Example:
        request = self._pools.frame("requests", language_of(example.text))
        return replace(self._inside(example, request), task=Task("query"))

    def _inside(self, example: Example, frame: str) -> Example:
        before, after = (
            with_other_values(replace(example, pieces=tuple(parse_pieces(side))), self._pools, share=1).pieces
            for side in frame.split("{}")
        )
        return replace(example, pieces=(*before, *example.pieces, *after))

    def _inside_paste(self, example: Example) -> Example:
        """Harmless messages get this too, or a change of topic would come to mean a secret."""
        chinese = has_han(example.text)
        drawn = self._pools.random.choices(self._pastes, k=2)
        paste = max(drawn, key=lambda each: has_han(each.text) == chinese).text
        paste = paste[: _PASTE_CHARACTERS // 2 if has_han(paste) else _PASTE_CHARACTERS]
        breaks = [stop.end() for stop in re.finditer(r"[\n。]|\. ", paste)]
        cut = self._pools.random.choice([0, *breaks, len(paste)])
        pieces = (Piece(paste[:cut] + "\n"), *example.pieces, Piece("\n" + paste[cut:]))
        return replace(example, task=None, pieces=pieces, amounts_marked=False)

    def _among_messages(self, example: Example) -> Example:
        """Length, and many topics, are no sign of a secret either."""
        random = self._pools.random
        lines = [self._other_message(example, private_share=0) for _ in range(random.randint(2, 6))]
        lines.insert(random.randint(0, len(lines)), example)
        pieces = tuple(piece for line in lines for piece in (*line.pieces, Piece("\n")))
        return replace(example, task=None, pieces=pieces, amounts_marked=False)

    def _restyled(self, example: Example) -> Example:
        chance = self._pools.chance
        if has_han(example.text):
            written_in = example.language if example.language in self._scripts and chance(0.65) else None
            example = _rewritten(
                example, self._scripts[written_in or self._pools.random.choice(["zh-TW", "zh-CN"])]
            )
            if chance(0.15):
                example = _rewritten(example, lambda text: text.replace(" ", "，") if has_han(text) else text)
        if chance(0.03):
            example = _rewritten(example, lambda text: text.replace("\n", " "))
        if chance(0.1):
            return _rewritten(example, str.upper if chance(0.08) else str.lower)
        # Otherwise tidy typing alone would hint at a level.
        if chance(0.25):
            return _tidied(example)
        return _without_last_stop(example) if chance(0.2) else example


def with_other_values(example: Example, pools: Pools, share: float = 0.9) -> Example:
    others = {
        piece: replace(piece, text=other_value(piece.mark, piece.text, pools))
        for piece in dict.fromkeys((*example.earlier, *example.pieces))
        # Written credentials say that they are made up, which real ones do not.
        if piece.mark and (piece.mark == "secret" or pools.chance(share))
    }
    return _with_each_piece(example, lambda piece: others.get(piece, piece))


def _by_language(examples: Sequence[Example]) -> dict[bool, list[Example]]:
    return {
        chinese: [each for each in examples if has_han(each.text) == chinese] for chinese in (False, True)
    }


def _with_evident_reasons(example: Example) -> Example:
    """An A line that lists no reasons still shows some by its marks."""
    if example.level is not Level.A or example.ruled_out:
        return example
    reasons = frozenset(_REASON_OF_MARK[mark] for mark in example.marks if mark in _REASON_OF_MARK)
    return replace(example, reasons=reasons, ruled_out=frozenset({Reason.CREDENTIAL}) - reasons)


def _with_each_piece(example: Example, change: Callable[[Piece], Piece]) -> Example:
    return replace(
        example, pieces=tuple(map(change, example.pieces)), earlier=tuple(map(change, example.earlier))
    )


def _rewritten(example: Example, rewrite: Callable[[str], str]) -> Example:
    return _with_each_piece(example, lambda piece: Piece(rewrite(piece.text), piece.mark))


def _tidied(example: Example) -> Example:
    first, *rest = (piece for piece in example.pieces if piece.text)
    stop = "。" if has_han(example.text) else "."
    ending = [Piece(stop)] if example.text[-1].isalnum() else []
    return replace(
        example, pieces=(replace(first, text=first.text[0].upper() + first.text[1:]), *rest, *ending)
    )


def _without_last_stop(example: Example) -> Example:
    *rest, last = example.pieces
    shorter = last.text.rstrip(".?。？")
    return (
        replace(example, pieces=(*rest, Piece(shorter))) if not last.mark and (rest or shorter) else example
    )
