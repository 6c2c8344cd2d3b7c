"""The typed tasks that an HTTP caller states, and their typed results."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, StringConstraints

from pipeline.text import HAN_RANGE

TaskType = Literal["query", "codegen", "longform"]
Priority = Literal["low", "normal", "high"]
_Text = Annotated[str, StringConstraints(pattern=r"\S")]
_CODE_BLOCK = re.compile(r"^```([^\n`]*)\n(.*?)(?:^```|\Z)", re.MULTILINE | re.DOTALL)
_WORD = re.compile(rf"[{HAN_RANGE}]|[^\W{HAN_RANGE}]+")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Constraints(_Strict):
    max_latency_ms: int | None = Field(default=None, gt=0, le=86_400_000)
    max_cost_usd: NonNegativeFloat | None = Field(default=None, allow_inf_nan=False)
    priority: Priority = "normal"


class QueryInput(_Strict):
    question: _Text
    context: str | None = None


class CodegenInput(_Strict):
    spec: _Text
    language: str | None = None


class LongformInput(_Strict):
    topic: _Text
    min_words: int | None = Field(default=None, gt=0, le=100_000)


class QueryResult(_Strict):
    answer: str


class CodegenResult(_Strict):
    code: str
    language: str | None


class LongformResult(_Strict):
    text: str
    words: int
    """A Chinese character counts as a word."""
    long_enough: bool


class QueryTask(_Strict):
    type: Literal["query"] = "query"
    input: QueryInput
    meta: Constraints = Constraints()

    def text(self) -> str:
        return "\n\n".join(filter(None, (self.input.context, self.input.question)))

    def result(self, answer: str) -> QueryResult:
        return QueryResult(answer=answer)


class CodegenTask(_Strict):
    type: Literal["codegen"] = "codegen"
    input: CodegenInput
    meta: Constraints = Constraints()

    def text(self) -> str:
        return self.input.spec + (f"\n\nWrite it in {self.input.language}." if self.input.language else "")

    def result(self, answer: str) -> CodegenResult:
        blocks = [(code, label.strip()) for label, code in _CODE_BLOCK.findall(answer)]
        code, label = max(blocks, key=lambda block: len(block[0]), default=(answer, ""))
        return CodegenResult(code=code, language=self.input.language or label or None)


class LongformTask(_Strict):
    type: Literal["longform"] = "longform"
    input: LongformInput
    meta: Constraints = Constraints()

    def text(self) -> str:
        length = f" of at least {self.input.min_words} words" if self.input.min_words else ""
        return f"Write an article{length} on this topic, in the topic's language:\n\n{self.input.topic}"

    def result(self, answer: str) -> LongformResult:
        words = len(_WORD.findall(answer))
        return LongformResult(text=answer, words=words, long_enough=words >= (self.input.min_words or 0))


Task = Annotated[QueryTask | CodegenTask | LongformTask, Field(discriminator="type")]
