"""HTTP to a model server. Its errors become WorkerErrors without their text, which may quote a prompt."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from pipeline.workers.protocol import (
    FieldRefused,
    PromptTooLong,
    Quirks,
    RequestRejected,
    ToolsUnsupported,
    WorkerBusy,
    WorkerError,
)
from pipeline.workers.worker import SAMPLING

Json = dict[str, Any]

CHECK_TIMEOUT_S = 5
_DEFAULT_WAIT_S = 1.0
_DRAIN_TIMEOUT_S = 0.2
_LONGEST_LINE = 4 << 20

_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long|maximum model length", re.I)
_NO_TOOLS = re.compile(r"not support tools|requires --jinja|enable-auto-tool-choice", re.I)
_BUSY = re.compile(r"overloaded_error|rate_limit")
_NO_SUCH_MODEL = re.compile(
    r"(model|deployment).{0,120}(not.?found|not exist)|(invalid|unknown) model|not_found_error.{0,20}model",
    re.I,
)
_NOT_TAKEN = re.compile(
    r"deprecated|unsupported|unavailable|not (support|permitted|allowed|available)|unknown|unrecognized", re.I
)
# Fields that a request can do without, and the words by which a refusal names each.
_OPTIONAL_FIELDS = {
    "temperature": "temperature",
    "stream_options": "stream_options",
    "chat_template_kwargs": "chat_template_kwargs",
    "response_format": "response_format|json_schema",
}
# Reasoning models refuse the first name, and many other servers know no other.
_OTHER_LIMIT_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_LOWEST_TOKEN_LIMIT = 2048
# What a caller can ask for, and the words by which a refusal names each.
_CALLERS_FIELDS = {
    "context_management": "context_management",
    "reasoning_effort": "effort",
    "thinking": "think",
    **{name: name for name in (*SAMPLING, "top_k", "verbosity")},
    "stop": r"\bstop",
    "tool_choice": "tool_choice",
    "response_format": "response_format|json_schema|output_config.format",
    "tools": r"\btool|\bfunction",
    "cache_control": "cache_control",
    "anthropic-beta": "anthropic-beta",
    "max_tokens": r"max\w*tokens",
}


class Unreachable(WorkerError):
    pass


class Rejected(WorkerError):
    def __init__(self, status: int, reason: str = "") -> None:
        super().__init__(reason or f"the server answered HTTP {status}")
        self.status = status


@dataclass(frozen=True)
class Endpoint:
    client: httpx.AsyncClient
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    quirks: Quirks = field(default_factory=Quirks)

    async def fetch(self, path: str, body: Json | None = None) -> Json:
        """A short exchange: GET, or POST where there is a body."""
        with _own_errors():
            response = await self.client.request(
                "GET" if body is None else "POST",
                self.url + path,
                json=body,
                headers=self.headers,
                timeout=CHECK_TIMEOUT_S,
            )
            await _raise_if_failed(response)
            return dict(response.json())

    @asynccontextmanager
    async def events(
        self, path: str, body: Json, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[AsyncIterator[Json]]:
        """The objects of a streamed answer. One of an unexpected shape fails the block with WorkerError."""
        body, headers = self._adapted(body), {**self.headers, **(headers or {})}
        with _own_errors():
            async with (
                self.client.stream("POST", self.url + path, json=body, headers=headers) as response,
                aclosing(_lines(response)) as lines,
                aclosing(_objects(lines)) as objects,
            ):
                if response.status_code in (400, 422) and self._learn(await response.aread(), body):
                    # The caller tries again, so that the second send passes the egress gate too.
                    raise FieldRefused
                await _raise_if_failed(response, has_prompt=True)
                yield objects
                await _drain(lines)

    def _adapted(self, body: Json) -> Json:
        adapted = {}
        for name, value in body.items():
            refused = name in self.quirks.refused_fields
            if name in _OTHER_LIMIT_NAME:
                limit = min(value, self.quirks.highest_token_limit or value)
                adapted[_OTHER_LIMIT_NAME[name] if refused else name] = limit
            elif not refused:
                adapted[name] = value
        return adapted

    def _learn(self, refusal: bytes, sent: Json) -> bool:
        """Whether the refusal names something that the next request can do without."""
        text, refused = refusal.decode(errors="replace"), self.quirks.refused_fields
        if _TOO_LONG.search(text) or _NO_TOOLS.search(text) or "invalid schema" in text.lower():
            return False
        named = {name for name, words in _OPTIONAL_FIELDS.items() if name in sent and re.search(words, text)}
        if named and _NOT_TAKEN.search(text):
            refused |= named
            return True
        for name in _OTHER_LIMIT_NAME.keys() & sent.keys():
            if not re.search(r"max\w*tokens", text, re.I):
                break
            numbers = map(int, re.findall(r"\b\d{4,6}\b", text))
            if allowed := [number for number in numbers if _LOWEST_TOKEN_LIMIT <= number < sent[name]]:
                self.quirks.highest_token_limit = max(allowed)
                return True
            other = _OTHER_LIMIT_NAME[name]
            if other not in refused and (other in text or _NOT_TAKEN.search(text)):
                refused.add(name)
                return True
        return False


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        raise Unreachable(f"the connection failed ({type(error).__name__})") from None
    except UnicodeEncodeError:
        raise WorkerError("the request is not valid Unicode") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise WorkerError("the server's answer is malformed") from None


async def _raise_if_failed(response: httpx.Response, *, has_prompt: bool = False) -> None:
    if response.is_success:
        return
    await response.aread()
    status, wait = response.status_code, response.headers.get("Retry-After")
    out_of_credit = "insufficient_quota" in response.text
    if (status in (429, 529) and not out_of_credit) or (status == 503 and wait):
        raise WorkerBusy(_seconds_to_wait(wait or ""))
    if status == 413:
        raise PromptTooLong("the prompt is too long")
    if status in (400, 404) and _NO_SUCH_MODEL.search(response.text):
        raise Rejected(status, "the server has no model of that name")
    if known := _known_error(response.text):
        raise known
    if has_prompt and status in (400, 422):
        named = (name for name, words in _CALLERS_FIELDS.items() if re.search(words, response.text))
        raise RequestRejected(status, next(named, None))
    raise Rejected(status)


def _known_error(text: str) -> WorkerError | None:
    if _TOO_LONG.search(text):
        return PromptTooLong("the prompt is too long")
    if _NO_TOOLS.search(text):
        return ToolsUnsupported("the model has no native tool calls")
    return WorkerBusy(_DEFAULT_WAIT_S) if _BUSY.search(text) else None


def _seconds_to_wait(retry_after: str) -> float:
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return _DEFAULT_WAIT_S


async def _lines(response: httpx.Response) -> AsyncGenerator[bytes, None]:
    # httpx's own line reader also breaks at U+2028, which JSON may hold unescaped.
    rest = b""
    async for block in response.aiter_bytes():
        *lines, rest = (rest + block).split(b"\n")
        if len(rest) > _LONGEST_LINE:
            raise WorkerError("the server's answer is malformed")
        for line in lines:
            yield line
    yield rest


async def _objects(lines: AsyncIterator[bytes]) -> AsyncGenerator[Json, None]:
    """Reads JSON lines and server-sent events alike. OpenAI's `[DONE]` becomes Ollama's `done`."""
    failed = False
    async for line in lines:
        failed = failed or line.replace(b" ", b"").strip() == b"event:error"
        data = line.removeprefix(b"data:").strip()
        if not data or line.startswith((b":", b"event:", b"id:", b"retry:")):
            continue
        event = {} if failed else {"done": True} if data == b"[DONE]" else json.loads(data)
        if failed or event.get("error") or "error" in (event.get("object"), event.get("type")):
            known = _known_error(data.decode(errors="replace"))
            raise known or WorkerError("the server failed in mid-answer")
        yield event


async def _drain(lines: AsyncIterator[bytes]) -> None:
    """A connection is reused only if its response was read to the end."""
    with suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(_DRAIN_TIMEOUT_S):
            async for _ in lines:
                pass


def ended_early() -> WorkerError:
    return WorkerError("the answer ended before the server said it was done")


def without_nones(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
