"""The endpoint of a protocol in which the caller sends its whole conversation."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass

from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from bot.http.api.asked import ApiRequest
from bot.http.api.callers import Caller
from bot.http.api.exchange import accepted, while_connected
from bot.http.api.fields import Fields, read_json
from bot.http.api.models import Models
from bot.http.api.replies import ReplyWriter
from bot.http.errors import HttpError, store_unavailable
from bot.http.incoming import language_for
from pipeline.events import Answer, Partial
from pipeline.request import Request
from pipeline.sluice import Sluice
from pipeline.store.database import StoreUnavailable

# Reasoning and tool calls are relayed whole, and a proxy ends a stream that is silent for a minute.
PING_SECONDS = 20.0
_STREAM_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"x-accel-buffering", b"no")]
_WITHDRAWN = "The answer broke off and was withdrawn. Discard the text so far, and send the request again."


@dataclass(frozen=True)
class ConversationEndpoint:
    sluice: Sluice
    models: Models
    read: Callable[[Fields, Mapping[str, str]], ApiRequest]
    """Takes the body and the headers."""
    writer: Callable[..., ReplyWriter]
    """Takes what `read` gave, and the request."""

    async def respond(self, http: HttpRequest, caller: Caller) -> Response:
        asked = self.read(Fields(await read_json(http, self.sluice.settings)), http.headers)
        request = Request(
            caller.chat,
            caller.chat,
            language=language_for(http),
            interactive=False,
            history=tuple(asked.messages),
            tools=tuple(asked.tools.values()),
            schema=asked.schema,
            options=asked.options,
            has_budget=caller.has_budget,
            worker=self.models.worker_for(asked.model),
            temperature=asked.temperature,
            max_tokens=asked.max_tokens,
        )
        writer = self.writer(asked, request)
        if asked.stream:
            return _EventStream(self._events(request, writer))
        answer = accepted(await while_connected(http.receive, self.sluice.responder.answer(request)))
        return JSONResponse(writer.whole(answer))

    async def _events(self, request: Request, writer: ReplyWriter) -> AsyncGenerator[str, None]:
        """An error before the first event is raised, and becomes the response's status."""
        opening, has_begun = "".join(writer.begin()), False
        try:
            async with aclosing(_with_pings(self._written(request, writer), writer)) as texts:
                async for text in texts:
                    yield text if has_begun else opening + text
                    has_begun = True
        except (HttpError, StoreUnavailable) as error:
            if not has_begun:
                raise
            yield "".join(writer.failure(error if isinstance(error, HttpError) else store_unavailable()))

    async def _written(self, request: Request, writer: ReplyWriter) -> AsyncGenerator[str, None]:
        """Turns each state of the answer into the events for what is new in it."""
        shown, blocks = "", 0
        async with aclosing(self.sluice.responder.handle(request)) as events:
            async for event in events:
                if not isinstance(event, Partial | Answer):
                    continue
                text = accepted(event).text if isinstance(event, Answer) else event.text
                if not text.startswith(shown):
                    if text and isinstance(event, Partial):
                        continue
                    # No protocol can take text back, and another answer must not be joined to it.
                    raise HttpError(502, "answer_withdrawn", _WITHDRAWN, trace_id=request.trace)
                new = [each for block in event.thinking[blocks:] for each in writer.thinking(block)]
                if text != shown and text.strip():
                    new += writer.text(text[len(shown) :])
                shown, blocks = text, len(event.thinking)
                if isinstance(event, Answer):
                    new += [each for call in event.tool_calls for each in writer.tool_call(call)]
                    new += writer.end(event)
                if new:
                    yield "".join(new)


async def _with_pings(texts: AsyncGenerator[str, None], writer: ReplyWriter) -> AsyncGenerator[str, None]:
    """Adds a ping after each stretch of silence."""
    waiting = asyncio.ensure_future(anext(texts, None))
    try:
        while True:
            if not (await asyncio.wait([waiting], timeout=PING_SECONDS))[0]:
                yield writer.ping()
            elif text := waiting.result():
                yield text
                waiting = asyncio.ensure_future(anext(texts, None))
            else:
                return
    finally:
        waiting.cancel()
        await asyncio.gather(waiting, return_exceptions=True)
        await texts.aclose()


class _EventStream(Response):
    """The status waits for the first event, so an error before it is an ordinary error response."""

    def __init__(self, events: AsyncGenerator[str, None]) -> None:
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await while_connected(receive, self._stream(send))

    async def _stream(self, send: Send) -> None:
        async def write(text: str, *, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

        async with aclosing(self._events) as events:
            first = await anext(events)
            await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
            await write(first)
            async for text in events:
                await write(text)
        await write("", more=False)
