"""One example as a model's input and the right answer for each of its outputs."""

import re
from dataclasses import dataclass
from random import Random

from pipeline.guard.encoder.adapter import INTENTS, TAGGED_KINDS
from pipeline.guard.encoder.reading import TAG_OUTPUTS, TASK_OUTPUTS
from pipeline.guard.encoder.tokens import WINDOW, Tokenizer, Tokens, Window
from pipeline.guard.verdict import Kind, Level, Reason
from pipeline.text import HAN
from training.examples import Example

UNKNOWN = -100
NO_TAG = (UNKNOWN,) * (1 + TAG_OUTPUTS[1])
LINE_TOKENS = 256
_HARMLESS = (0, UNKNOWN, 0, UNKNOWN, UNKNOWN)
_KIND, _BEGINS, _AMOUNT, _FIRST_OUTSIDE, _LAST_OUTSIDE = range(len(NO_TAG))
# In a file that marks no amounts, a token this near a figure may be part of one.
_FIGURE = re.compile(r"\d|[百千萬万億亿元塊块成折]|hundred|thousand|[mb]illion|percent|grand\b")
_NEAR = 8


@dataclass(frozen=True)
class Row:
    """Each answer is the index of the right choice, then a 1 or a 0 for each question of yes or no."""

    window: Window
    level: tuple[int, ...]
    task: tuple[int, ...]
    tags: list[tuple[int, ...]]
    """For each of the text's tokens."""


def to_row(example: Example, tokenizer: Tokenizer, random: Random) -> Row:
    tokens = tokenizer.split(example.text)
    tags, level, task = _tags(example, tokens), _level(example), _task(example)
    earlier = tokenizer.earlier_ids(example.previous) if example.earlier else ()
    part, room = slice(None), LINE_TOKENS - len(tokens.window(slice(0), earlier).ids)
    # The judge reads a long text in windows, so training shows it parts too.
    if len(tags) > room or (len(tags) > WINDOW // 2 and random.random() < 0.15):
        size = random.randint(WINDOW // 2, min(WINDOW, room, len(tags)))
        first = min(max(random.randint(-size // 2, len(tags) - size // 2), 0), len(tags) - size)
        part = slice(first, first + size)
        level, task = _level_of_part(example, tags[part]), (UNKNOWN,) * (1 + TASK_OUTPUTS[1])
    return Row(tokens.window(part, earlier), level, task, tags[part])


def _level(example: Example) -> tuple[int, ...]:
    reasons = (
        1 if each in example.reasons else 0 if each in example.ruled_out else UNKNOWN for each in Reason
    )
    return (UNKNOWN if example.level is None else example.level, *reasons)


def _level_of_part(example: Example, tags: list[tuple[int, ...]]) -> tuple[int, ...]:
    """Nothing says in which part of an A text the secret stands."""
    level = Level.B if any(tag[_KIND] > 0 for tag in tags) else Level.C
    return (level if example.level in (Level.B, Level.C) else UNKNOWN, *[UNKNOWN] * len(Reason))


def _task(example: Example) -> tuple[int, ...]:
    leans = UNKNOWN if example.leans is None else int(example.leans)
    if task := example.task:
        return (INTENTS.index(task.intent), task.need_team, task.cross_tool, leans)
    return (UNKNOWN, UNKNOWN, UNKNOWN, leans)


def _tags(example: Example, tokens: Tokens) -> list[tuple[int, ...]]:
    text = example.text
    tags = [list(_HARMLESS) for _ in tokens.ids]
    if not example.amounts_marked and _FIGURE.search(text):
        for tag, (left, right) in zip(tags, tokens.offsets, strict=True):
            if _FIGURE.search(text, max(left - _NEAR, 0), right + _NEAR):
                tag[_AMOUNT] = UNKNOWN
    for start, end, mark in example.marked_spans():
        inside = [
            at
            for at, (left, right) in enumerate(tokens.offsets)
            if left < end and right > start and text[max(left, start) : min(right, end)].strip()
        ]
        for at in range(inside[0], inside[-1] + 1) if inside else ():
            tag, (left, right) = tags[at], tokens.offsets[at]
            tag[_AMOUNT] = int(mark == Kind.AMOUNT)
            if mark in TAGGED_KINDS:
                tag[_KIND], tag[_BEGINS] = 1 + TAGGED_KINDS.index(Kind(mark)), int(at == inside[0])
                if len(HAN.findall(text, left, right)) > 1:
                    tag[_FIRST_OUTSIDE] = int(bool(text[left:start].strip()))
                    tag[_LAST_OUTSIDE] = int(right > end)
            elif mark == "figure" and (" " in text[start:end] or HAN.match(text, start)):
                # The list of well-known names clears these, so the model may take any full name for private.
                tag[_KIND] = UNKNOWN
    return list(map(tuple, tags))
