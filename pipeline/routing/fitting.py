"""Makes text fit a worker's context: trims history, and splits long text at natural breaks."""

from pipeline.guard.normalise import fold
from pipeline.messages import Message, estimate_prompt
from pipeline.policy.job import Job
from pipeline.text import estimate_tokens, off_loop_if_long

_BREAKS = ("\n\n", "\n", "。", ". ", "，", " ")
_PASSAGE_TOKENS = 150
_LONG_TURN_TOKENS = 1000
_GAP = "\n[…]\n"


async def safe_to_cut(job: Job, text: str) -> str:
    """Masked first if it may leave, since the egress gate would not know half a name."""
    return text if job.local_because else await off_loop_if_long(job.vault.copy().mask, text)


def split(text: str, tokens: int) -> list[str]:
    """Parts of at most `tokens` that join to the whole text."""
    parts, start = [], 0
    while start < len(text):
        part = text[start : start + tokens * 3]
        while len(part) > 1 and (size := estimate_tokens(part)) > tokens:
            part = part[: max(1, min(len(part) * tokens // size, len(part) - 1))]
        if start + len(part) < len(text):
            ends = (at + len(mark) for mark in _BREAKS if (at := part.rfind(mark, len(part) // 2)) >= 0)
            part = part[: next(ends, len(part))]
        parts.append(part)
        start += len(part)
    return parts


async def fit_history(job: Job, room: int) -> list[Message]:
    """The newest turns that fit. Of a long paste or file, the passages nearest the question stay."""
    fitted: list[Message] = []
    for turn in reversed(job.history):
        size = estimate_prompt(turn)
        if size <= room:
            fitted[:0] = turn
            room -= size
            continue
        first, *rest = turn
        room -= estimate_prompt([Message("user", ""), *rest])
        if estimate_tokens(first.content) >= _LONG_TURN_TOKENS and room >= 2 * _PASSAGE_TOKENS:
            whole, question = await safe_to_cut(job, first.content), await safe_to_cut(job, job.question)
            passages = await off_loop_if_long(lambda text: _nearest(text, question, room), whole)  # noqa: B023
            fitted[:0] = [Message(first.role, passages), *rest]
            job.notice("reply.history_excerpted")
        else:
            job.notice("reply.history_trimmed")
        break
    return fitted


def _nearest(text: str, question: str, room: int) -> str:
    passages = split(text, _PASSAGE_TOKENS)
    asked = _pieces(question)
    shared = [asked & _pieces(passage) for passage in passages]
    rarity = {piece: 1 / count for piece in asked if (count := sum(piece in each for each in shared))}
    best = sorted(range(1, len(passages)), key=lambda at: -sum(rarity[piece] for piece in shared[at]))
    # The first passage holds the file's name.
    chosen = [0, *best][: room // (_PASSAGE_TOKENS + estimate_tokens(_GAP))]
    return _GAP.join(passages[at] for at in sorted(chosen))


def _pieces(text: str) -> set[str]:
    """Runs of two and four characters, which stand in for words in both languages."""
    text = fold(text)
    return {text[at : at + length] for length in (2, 4) for at in range(len(text) - length + 1)}
