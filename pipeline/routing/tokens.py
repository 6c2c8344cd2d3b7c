"""Token estimates, made before any worker's own tokenizer has seen the text."""

from collections.abc import Iterable

from pipeline.text import estimate_tokens
from pipeline.workers.protocol import Message

_FRAMING_TOKENS = 8


def estimate_prompt(messages: Iterable[Message]) -> int:
    return sum(estimate_tokens(message.content) + _FRAMING_TOKENS for message in messages)


def most_tokens(messages: Iterable[Message]) -> int:
    """No tokenizer makes more tokens than there are bytes."""
    return sum(len(message.content.encode(errors="replace")) + _FRAMING_TOKENS for message in messages)
