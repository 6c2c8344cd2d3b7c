"""What every adapter does with a model's output: sets reasoning apart, checks the ending, counts tokens."""

import re
from functools import cached_property

from pipeline.messages import Reasoning, Thinking, estimate_prompt, most_tokens
from pipeline.text import HAN_RANGE, estimate_tokens
from pipeline.workers.protocol import Chunk, EmptyAnswer, Prompt, Quirks, Retraction, Usage, WorkerError

_OPENING_TAGS = ("<think>", "<thinking>", "<thought>")
_CLOSING_TAGS = tuple(tag.replace("<", "</") for tag in _OPENING_TAGS)
_CLOSING_TAG = re.compile("|".join(_CLOSING_TAGS))
_IN_MID_SENTENCE = re.compile(rf"(?:\w |[{HAN_RANGE}])$")
_LONGEST_TAG = max(map(len, _CLOSING_TAGS))
# Signs that untagged reasoning may be under way. A wrong guess costs only the streaming of one answer.
_REASONING_MODEL = re.compile(r"\br1\b|qwq|think|reason", re.I)
_REASONING_STARTS = (
    *("The user", "User ", "Okay,", "Ok,", "OK,", "Alright,", "Hmm", "So,", "Wait,", "First, I", "We need"),
    *("I need", "I should", "Let me ", "Let's see", "Let's think", "Thinking"),
    *("用户", "用戶", "使用者", "嗯", "好的，用", "好的，我", "首先，", "我需要", "我们需要"),
)

_WHOLE = ("stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "function_call", "tool_use")
_AT_THE_LIMIT = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_FILTERED = ("content_filter", "refusal")
# A server may add instructions of its own to a prompt, and reason beyond the answer's limit.
_UNSEEN_TOKENS = 100_000


class AnswerReader:
    """Reads one answer. Some chat templates write `<think>` themselves, so only the closing tag arrives."""

    def __init__(self, prompt: Prompt, model: str, quirks: Quirks) -> None:
        self._prompt = prompt
        self._named_for_reasoning = bool(_REASONING_MODEL.search(model))
        self._quirks = quirks
        self._written: list[str] = []
        self._text = ""
        """All that came after the last reasoning."""
        self._margin = ""
        """The space before that."""
        self._released = self._searched = 0
        self._reasoned = False
        self._thinking: list[str] = []

    def reasoning(self, piece: str) -> Reasoning:
        """For reasoning that the server sends in a field of its own."""
        self._written.append(piece)
        self._reasoned = True
        return Reasoning(piece)

    def unsigned_thinking(self, piece: str) -> Reasoning:
        """The same, where no event ends the block: it is given whole before the answer's first text."""
        self._thinking.append(piece)
        return self.reasoning(piece)

    def arguments(self, piece: str) -> Reasoning:
        """A sign of life while a tool call is written. The call is given whole, at the end."""
        self._written.append(piece)
        return Reasoning(piece)

    def text(self, piece: str) -> list[Chunk]:
        if not piece:
            return []
        self._written.append(piece)
        self._set_text(self._margin + self._text + piece)
        chunks = self._finished_thinking()
        while end := self._end_of_reasoning():
            if self._released:
                chunks.append(Retraction())
            self._set_text(self._text[end:])
            self._reasoned = True
            self._released = self._searched = 0
        if self._released or not self._may_be_reasoning():
            chunks += self._release(len(self._text) - _unfinished_tag(self._text))
        return chunks or [Reasoning(piece)]  # Even text that is held back shows that the model is alive.

    def end(
        self,
        reason: object,
        read: object,
        written: object,
        *,
        reasoned: bool = False,
        read_seconds: float = 0,
    ) -> tuple[list[Chunk], Usage]:
        """The rest of the text, and the usage. Raises WorkerError unless the ending is a known good one."""
        reason = str(reason).lower().partition(":")[0]
        if reason not in (*_WHOLE, *_AT_THE_LIMIT, *_FILTERED):
            raise WorkerError("the server failed in mid-answer")
        if reason in _FILTERED and not self._text:
            raise EmptyAnswer("the vendor's filter withheld the answer")
        cut_short = reason not in _WHOLE
        if self._opens_reasoning() or (cut_short and self._quirks.untagged_reasoning and not self._reasoned):
            self._text, self._reasoned = "", True
        held_in_vain = self._text and not (
            self._released or self._reasoned or cut_short or self._prompt.schema
        )
        if held_in_vain:
            # One stray tag must not hold back this worker's answers for good.
            self._quirks.untagged_reasoning = None if self._quirks.untagged_reasoning else False
        messages, tools = self._prompt.messages, self._prompt.tools
        no_temperature = self._prompt.temperature is not None and "temperature" in self._quirks.refused_fields
        most_read = most_tokens(messages, tools) if total(read) > _UNSEEN_TOKENS else 0
        usage = Usage(
            _plausible(read, most_read) or estimate_prompt(messages, tools),
            _plausible(written, self._prompt.max_tokens or 0) or estimate_tokens("".join(self._written)),
            cut_short,
            reasoned or self._reasoned,
            read_seconds,
            ignored=("temperature",) if no_temperature else (),
        )
        return [*self._finished_thinking(), *self._release(len(self._text))], usage

    def _finished_thinking(self) -> list[Chunk]:
        text, self._thinking = "".join(self._thinking), []
        return [Thinking(text)] if text else []

    def _set_text(self, text: str) -> None:
        self._text = text.lstrip()
        self._margin = text[: len(text) - len(self._text)]

    def _release(self, end: int) -> list[Chunk]:
        # Code keeps the indentation of its first line. One space is only a tokenizer's.
        indent = "" if self._released else self._margin.rpartition("\n")[2]
        piece, self._released = self._text[self._released : end], max(self._released, end)
        return [piece if indent == " " else indent + piece] if piece else []

    @cached_property
    def _opening_tags(self) -> tuple[str, ...]:
        """A prompt may ask for `<thinking>` as part of the answer. `<think>` is always the model's own."""
        own, *others = _OPENING_TAGS
        texts = [message.content for message in self._prompt.messages]
        return own, *(tag for tag in others if not any(tag in text for text in texts))

    def _opens_reasoning(self) -> bool:
        return self._text.startswith("<") and self._text.startswith(self._opening_tags)

    def _may_be_reasoning(self) -> bool:
        if _begins_like(self._text, ("<",)) and _begins_like(self._text, self._opening_tags):
            return True
        if self._reasoned:
            return False
        # Nobody watches JSON being written, and its readers cannot take text back.
        if self._prompt.schema or self._quirks.untagged_reasoning:
            return True
        suspect = self._named_for_reasoning or _begins_like(self._text, _REASONING_STARTS)
        return suspect and self._quirks.untagged_reasoning is None

    def _end_of_reasoning(self) -> int:
        start, self._searched = self._searched, max(0, len(self._text) - _LONGEST_TAG)
        for tag in _CLOSING_TAG.finditer(self._text, start):
            if self._opens_reasoning() or tag.start() == 0:
                return tag.end()
            if not self._reasoned and not self._is_quoted(tag):
                self._quirks.untagged_reasoning = True
                return tag.end()
        return 0

    def _is_quoted(self, tag: re.Match[str]) -> bool:
        """Whether the answer is writing about the tag."""
        before = self._text[: tag.start()]
        line = before.rpartition("\n")[2]
        return bool(
            tag[0].replace("/", "") in before
            or before.count("```") % 2
            or _IN_MID_SENTENCE.search(line[-2:])
            or line.count("`") % 2
            or line.count('"') % 2
            or (line and any(tag[0][2:] in message.content for message in self._prompt.messages))
        )


def _begins_like(text: str, starts: tuple[str, ...]) -> bool:
    return any(text.startswith(start) or start.startswith(text) for start in starts)


def _unfinished_tag(text: str) -> int:
    """How many of the last characters may be the start of a closing tag."""
    _, bracket, rest = text[-_LONGEST_TAG:].rpartition("<")
    return len(rest) + 1 if bracket and any(tag.startswith(f"<{rest}") for tag in _CLOSING_TAGS) else 0


def _plausible(count: object, most: int) -> int:
    """A reported token count, or 0 for one that is missing, negative or absurd."""
    return int(count) if isinstance(count, int | float) and 0 < count <= most + _UNSEEN_TOKENS else 0


def total(*counts: object) -> float:
    return sum(count for count in counts if isinstance(count, int | float))
