"""The endpoint of a protocol in which the caller sends its whole conversation."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass

from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response

from bot.http.api.asked import Asked
from bot.http.api.callers import Caller
from bot.http.api.event_stream import EventStream
from bot.http.api.exchange import accepted, while_connected
from bot.http.api.fields import Fields
from bot.http.api.models import Models
from bot.http.api.parsing import read_json
from bot.http.api.replies import ReplyWriter
from bot.http.errors import HttpError, store_unavailable
from bot.http.incoming import language_for
from pipeline.events import Answer, Event, Partial
from pipeline.request import Request
from pipeline.sluice import Sluice
from pipeline.store.database import StoreUnavailable

# Reasoning and tool calls are relayed whole, and a proxy ends a stream that is silent for a minute.
PING_SECONDS = 20.0


@dataclass(frozen=True)
class ConversationEndpoint:
    sluice: Sluice
    models: Models
    read: Callable[[Fields, Mapping[str, str]], Asked]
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
            return EventStream(self._events(request, writer))
        answer = accepted(await while_connected(http.receive, self.sluice.responder.answer(request)))
        return JSONResponse(writer.whole(answer))

    async def _events(self, request: Request, writer: ReplyWriter) -> AsyncGenerator[str, None]:
        """An error before the first event is raised, and becomes the response's status."""
        stream, has_begun = _Stream(request, writer), False
        try:
            async with aclosing(_with_pings(self.sluice.responder.handle(request))) as events:
                async for event in events:
                    if written := writer.ping() if event is None else "".join(stream.write(event)):
                        yield written if has_begun else stream.opening + written
                        has_begun = True
        except (HttpError, StoreUnavailable) as error:
            if not has_begun:
                raise
            yield "".join(writer.failure(error if isinstance(error, HttpError) else store_unavailable()))


class _Stream:
    """Turns the answer so far into what is new in it."""

    def __init__(self, request: Request, writer: ReplyWriter) -> None:
        self._request = request
        self._writer = writer
        self._text = ""
        self._blocks = 0
        self.opening = "".join(writer.begin())

    def write(self, event: Event) -> Iterable[str]:
        if not isinstance(event, Partial | Answer):
            return
        text = accepted(event).text if isinstance(event, Answer) else event.text
        if not text.startswith(self._text):
            if text and isinstance(event, Partial):
                return
            # No protocol can take text back, and another answer must not be joined to it.
            message = (
                "The answer broke off and was withdrawn. Discard the text so far, and send the request again."
            )
            raise HttpError(502, "answer_withdrawn", message, trace_id=self._request.trace)
        for block in event.thinking[self._blocks :]:
            yield from self._writer.thinking(block)
        if text != self._text and text.strip():
            yield from self._writer.text(text[len(self._text) :])
        self._text, self._blocks = text, len(event.thinking)
        if isinstance(event, Answer):
            for call in event.tool_calls:
                yield from self._writer.tool_call(call)
            yield from self._writer.end(event)


async def _with_pings(events: AsyncGenerator[Event, None]) -> AsyncGenerator[Event | None, None]:
    """None after each stretch of silence."""

    async def following() -> Event | None:
        return await anext(events, None)

    waiting = asyncio.create_task(following())
    try:
        while True:
            if not (await asyncio.wait([waiting], timeout=PING_SECONDS))[0]:
                yield None
            elif event := waiting.result():
                yield event
                waiting = asyncio.create_task(following())
            else:
                return
    finally:
        waiting.cancel()
        await asyncio.gather(waiting, return_exceptions=True)
        await events.aclose()
