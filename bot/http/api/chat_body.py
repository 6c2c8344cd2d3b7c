"""The part of OpenAI's chat request that can be judged. Any other field is refused."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

from bot.http.api.models import AUTO
from bot.http.errors import HttpError
from pipeline.messages import Message

_MOST_MESSAGES = 1000
# Clients send these by habit. They are dropped here, so what they hold goes nowhere.
_DROPPED = frozenset({
    "top_p", "frequency_penalty", "presence_penalty", "seed", "reasoning_effort", "verbosity",
    "user", "safety_identifier", "metadata", "store", "service_tier", "parallel_tool_calls",
    "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "cache_control",
    "include_obfuscation",
})  # fmt: skip
# Fields that are refused, except with the values that ask for nothing.
_IDLE_VALUES: dict[str, tuple[object, ...]] = {
    "n": (1,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "tool_choice": ("none", "auto"),
    "response_format": ({"type": "text"},),
    "modalities": (["text"],),
}


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_idle_fields(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {
            name: value
            for name, value in given.items()
            if name not in _DROPPED and value not in (None, [], {}, *_IDLE_VALUES.get(name, ()))
        }


class _Text(_Part):
    type: Literal["text"]
    text: str


class _ChatMessage(_Part):
    role: Literal["system", "developer", "user", "assistant"]
    content: list[_Text] = Field(default_factory=list, fail_fast=True)

    @field_validator("content", mode="before")
    @classmethod
    def _as_parts(cls, content: object) -> object:
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    def plain(self) -> Message:
        text = "\n".join(part.text for part in self.content)
        return Message("system" if self.role == "developer" else self.role, text)


class _StreamOptions(_Part):
    include_usage: bool = False


class ChatBody(_Part):
    model: str = Field(AUTO, max_length=256)
    messages: list[_ChatMessage] = Field(max_length=_MOST_MESSAGES, fail_fast=True)
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None

    def question_and_history(self) -> tuple[str, tuple[Message, ...]]:
        messages = [message.plain() for message in self.messages]
        spoken = [index for index, message in enumerate(messages) if message.role != "system"]
        question = messages.pop(spoken[-1]) if spoken else None
        if not question or question.role != "user" or not question.content.strip():
            problem = "messages: the last turn must be the user's, and hold text."
            raise HttpError(400, "invalid_value", problem, "messages")
        return question.content, tuple(message for message in messages if message.content.strip())
