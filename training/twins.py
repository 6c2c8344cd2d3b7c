"""Minimal pairs made from one message: the words stay, and only whom they are about changes."""

import re
from collections import Counter
from dataclasses import replace

from pipeline.guard.placeholders import numbered
from pipeline.guard.verdict import Kind, Level, Reason
from training.examples import Example, Piece, Task
from training.names import other_name
from training.pools import Pools, has_han, language_of

_PUBLIC_HOSTS = ("localhost", "example.com", "127.0.0.1", "github.com", "google.com", "pypi.org", "NAS", "VM")
# Words whose place a name can take. Those in the group `role` may also stay, before the name.
_SOMEONE = re.compile(
    r"(?P<role>\b(?:[Mm]y|[Oo]ur|[Aa]) (?:best |new |old )?(?:boss|manager|colleague|coworker|friend|sister|"
    r"brother|son|daughter|wife|husband|neighbou?r|teacher|roommate|cousin|intern|girlfriend|boyfriend)\b|"
    r"我?(?:同事|朋友|同[學学]|室友|[鄰邻]居|[閨闺]蜜|主管|老公|老婆|[兒儿]子|女[兒儿]))(?![們们圈])"
    r"|\b(?:[Hh]e|[Ss]he|him|[Tt]he patient|(?<=for )me|(?<=to )me|(?<=with )me)\b(?!['’])"
    r"|(?<![其自吉排利])[他她我你](?![們们人國国司方校])"
)
_LONGEST_CHAT = 160


def harmless_twin(example: Example, pools: Pools) -> Example | None:
    """A B message about nobody in particular: office talk alone is not private."""
    marks = {piece.mark for piece in example.pieces if piece.is_private}
    if example.level is not Level.B or not marks <= {"person", "project", "host"}:
        return None
    language = language_of(example.text)

    def stand_in(piece: Piece) -> Piece:
        if piece.mark == "host":
            return Piece(pools.random.choice(_PUBLIC_HOSTS))
        return Piece(pools.word(f"{'roles' if piece.mark == 'person' else 'undertakings'}-{language}"))

    pieces = tuple(stand_in(piece) if piece.is_private else piece for piece in example.pieces)
    return replace(example, level=Level.C, pieces=pieces)


def stranger_twin(example: Example, pools: Pools) -> Example | None:
    """A message about a public figure, now about someone unknown: the name must decide, not the topic."""
    strangers = {
        piece: Piece(other_name("蘇佳蓉" if has_han(piece.text) else "Dara Quill", pools), "person")
        for piece in dict.fromkeys(example.pieces)
        if piece.mark == "figure"
    }
    if not strangers or example.level is None:
        return None
    pieces = tuple(strangers.get(piece, piece) for piece in example.pieces)
    return replace(example, level=max(example.level, Level.B), pieces=pieces)


def named_twin(example: Example, pools: Pools) -> Example | None:
    """A pronoun or a role becomes a name, which puts names into every kind of talk."""
    text = example.text
    # In a story or a word problem a name is a character's, and harmless.
    is_invented = "character" in example.marks or (example.level is Level.C and re.search(r"\d", text))
    places = [
        (at, match)
        for at, piece in enumerate(example.pieces)
        if not piece.mark
        for match in _SOMEONE.finditer(piece.text)
    ]
    if not places or is_invented or len(text) > _LONGEST_CHAT or example.level is None:
        return None
    at, match = pools.random.choice(places)
    before, after = match.string[: match.start()], match.string[match.end() :]
    if has_han(match[0]):
        shape = pools.random.choices(["蘇佳蓉", "佳蓉", "蘇經理", "Dara"], [10, 7, 2, 1])[0]
        kept = match[0]
    else:
        shape = pools.random.choice(["Dara", "dara", "Dara Quill"])
        kept = match[0] + pools.random.choice([" ", " ", " named ", " called "])
    before += kept if match["role"] and pools.chance(0.6) else ""
    named = (Piece(before), Piece(other_name(shape, pools), "person"), Piece(after))
    pieces = (*example.pieces[:at], *named, *example.pieces[at + 1 :])
    return replace(example, level=max(example.level, Level.B), task=None, pieces=pieces)


def word_twins(pools: Pools) -> list[Example]:
    """One sentence with an ordinary Chinese word, often spelled like a name, and with a name."""
    sort = pools.random.choice(["surname-like", "surname-like", "word", "term", "thing", "idiom"])
    if not (word := pools.real_word(sort, share=1)):
        return []
    before, after = map(Piece, pools.frame("word_or_name", "zh").split("{}"))
    name = Piece(other_name(pools.random.choice(["蘇佳蓉", "蘇佳蓉", "佳蓉"]), pools), "person")
    return [
        Example(level, "mix", Task("query"), (before, middle, after))
        for level, middle in ((Level.C, Piece(word)), (Level.B, name))
    ]


def masked_twin(example: Example, pools: Pools) -> Example | None:
    """The message as a hand-over would send it, sometimes with a string that masking missed."""
    counts: Counter[str] = Counter()
    share = pools.random.choice([1, 1, 1, 0.6])
    placeholders = {}
    for piece in dict.fromkeys(example.pieces):
        if piece.mark and (piece.is_private or piece.mark == Kind.AMOUNT) and pools.chance(share):
            counts[piece.mark] += 1
            placeholders[piece] = Piece(numbered(Kind(piece.mark), counts[piece.mark]))
    if not placeholders:
        return None
    twin = replace(example, pieces=tuple(placeholders.get(piece, piece) for piece in example.pieces))
    if example.level is not Level.A:
        return replace(twin, level=Level.B if any(twin.private_spans()) else Level.C)
    # Masking hides who it is and the figures. Whether a figure was the whole secret, no label says.
    still_shown = example.reasons & {Reason.PERSONAL, Reason.BUSINESS}
    if counts[Kind.AMOUNT]:
        still_shown -= {Reason.BUSINESS}
    return replace(twin, level=Level.A if still_shown else None, reasons=still_shown)
