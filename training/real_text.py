"""Reads text that people wrote from a folder outside the project. docs/judge.md describes the folder."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.guard.verdict import Intent, Level, Reason
from training.examples import Example, ExampleError, Piece, Task

BLIND = ("aqua", "crosswoz", "self_instruct_seeds", "wnut17")
"""Never learnt from, and used for no threshold: the benchmark measures on them."""
# Of the only source about health, and of the others for the thresholds, every nth row is set aside.
_BLIND_HEALTH_ROWS, _HELD_OUT_ROWS = 5, 50
_SLOT = re.compile("«(?:person|handle)»")
# The other sources hold requests to act too, with nothing to tell them from the questions.
_INTENTS: dict[str, Intent] = {
    **dict.fromkeys(("ant_design", "broad_twitter", "cmath", "gsm8k", "kdconv", "moztw"), "query"),
    **dict.fromkeys(("mts_dialog", "rust_book_tw"), "query"),
    "nl2bash": "codegen",
    "clinc_calendar": "calendar",
}


@dataclass
class RealText:
    learnt: dict[str, list[Example]] = field(default_factory=lambda: defaultdict(list))
    """By source, like `blind`."""
    blind: dict[str, list[Example]] = field(default_factory=lambda: defaultdict(list))
    held_out: list[Example] = field(default_factory=list)
    words: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By sort of word."""


def read_real_text(folder: Path) -> RealText:
    real = RealText()
    paths = sorted(folder.glob("*.jsonl"))
    if not paths:
        raise ExampleError(f"{folder} holds no .jsonl file of real text.")
    for path in paths:
        for number, line in enumerate(path.read_bytes().splitlines(), start=1):
            try:
                _add(real, path.stem, number, json.loads(line))
            except (ValueError, LookupError, TypeError):
                raise ExampleError(f"{path}, line {number}: not a row of real text.") from None
    return real


def _add(real: RealText, source: str, number: int, row: dict[str, Any]) -> None:
    if row["kind"] == "words":
        real.words[row["slots"][0]["mark"]].append(row["text"])
    elif source in BLIND or (row["kind"] == "health" and number % _BLIND_HEALTH_ROWS == 0):
        real.blind[source].append(_example(source, row))
    elif number % _HELD_OUT_ROWS == 1:
        real.held_out.append(_example(source, row))
    else:
        real.learnt[source].append(_example(source, row))


def _example(source: str, row: dict[str, Any]) -> Example:
    first, *rest = _SLOT.split(row["text"])
    pieces = [Piece(first)]
    for number, (slot, after) in enumerate(zip(row.get("slots", []), rest, strict=True)):
        pieces += [*_stand_in(slot, number), Piece(after)]
    reasons = frozenset({Reason.PERSONAL} if row["kind"] == "health" else ())
    return Example(
        level={"harmless": Level.C, "names": Level.B, "health": Level.A}[row["kind"]],
        language=row["lang"],
        task=_task(source, row["text"]),
        pieces=tuple(pieces),
        reasons=reasons,
        ruled_out=frozenset(Reason) - reasons if reasons else frozenset(),
    )


def _task(source: str, text: str) -> Task | None:
    intent = _INTENTS.get(source)
    # Asking how to book a meeting books none.
    return None if intent is None or (intent == "calendar" and "how " in text) else Task(intent)


def _stand_in(slot: dict[str, Any], number: int) -> list[Piece]:
    """A name of the slot's shape. Each epoch puts another of that shape in its place."""
    given = ("Dara", "Ivo", "Noor", "Tamsin")[number % 4]
    if slot["mark"] == "handle":
        return [Piece("@"), Piece(f"{given.lower()}88", "person")]
    name = given if slot["words"] == 1 else f"{given} Quill"
    return [Piece({"lower": name.lower(), "upper": name.upper()}.get(slot["case"], name), "person")]
