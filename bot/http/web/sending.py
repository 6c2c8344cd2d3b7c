"""The endpoints that hand something to `bot.chat`: a message, an edit, a press, a clicked word, a file."""

from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from bot.chat.commands.table import command_in, is_question
from bot.chat.messages import Document, Kind, Quoted
from bot.http.incoming import language_for
from bot.http.web.auth import WebRequest
from bot.http.web.messages import WebIncoming, WebMessage, message_id
from bot.http.web.responses import json_response
from pipeline.policy.hand_over import LONGEST_WORDS_TO_HIDE

MOST_FILES = 10
MessageId = Annotated[int, Field(gt=-(2**53), lt=0)]


class _Keyed(BaseModel):
    key: str = Field(pattern=r"^[0-9A-Za-z-]{8,64}$")


class _Upload(BaseModel):
    id: str = Field(max_length=64)
    name: str = Field(min_length=1, max_length=255)


class _Typed(_Keyed):
    text: str
    files: list[_Upload] = Field(default=[], max_length=MOST_FILES)
    edits: MessageId | None = None


class _Press(_Keyed):
    message: MessageId
    data: str


class _Hide(_Keyed):
    message: MessageId
    words: str = Field(pattern=r"\S", max_length=LONGEST_WORDS_TO_HIDE)


class _Stop(_Keyed):
    trace: str = Field(max_length=32)


class _Setting(_Keyed):
    command: str = Field(pattern="^(local|language)$")
    value: str = Field(max_length=16)


async def send(request: WebRequest) -> Response:
    body = await request.body(_Typed)
    command = command_in(body.text)
    incoming = _incoming(request, body, "message", command.name, body.text[command.end :].strip())
    incoming.typed = body.text.strip()
    # A command such as /local must run, even where it was typed over an earlier question.
    if body.edits and is_question(command.name):
        incoming.kind = "edit"
        edited = await _stored(request, body.edits)
        if edited.role != "user":
            raise request.error(400, "bad_request")
        incoming.message, incoming.about, incoming.documents = body.edits, body.edits, edited.documents
    else:
        incoming.message = message_id(request.front.trace_for(request.user, body.key))
        incoming.documents = [await _document(request, each) for each in body.files]
    if not (incoming.typed or incoming.documents):
        raise request.error(400, "empty")
    return await _accept(request, incoming)


async def press(request: WebRequest) -> Response:
    """Only a button that this conversation shows, so none reaches a turn of another front."""
    body = await request.body(_Press)
    if not (await _stored(request, body.message)).has_button(body.data):
        raise request.error(409, "stale")
    action, _, argument = body.data.partition(":")
    incoming = _incoming(request, body, "press", action, argument)
    return await _accept(request, replace(incoming, message=body.message, about=body.message))


async def hide(request: WebRequest) -> Response:
    """To `bot.chat`, clicked words are a reply to the preview."""
    body = await request.body(_Hide)
    offered = await _stored(request, body.message)
    if not offered.preview or offered.outcome:
        raise request.error(409, "stale")
    incoming = _incoming(request, body, "message", "", body.words)
    incoming.about, incoming.quoted = body.message, Quoted("…", body.message, was_a_turn=True)
    return await _accept(request, incoming)


async def stop(request: WebRequest) -> Response:
    body = await request.body(_Stop)
    return await _accept(request, _incoming(request, body, "press", "stop", body.trace))


async def change_setting(request: WebRequest) -> Response:
    body = await request.body(_Setting)
    incoming = _incoming(request, body, "message", body.command, body.value)
    return await _accept(request, replace(incoming, quiet=True))


async def upload(request: WebRequest) -> Response:
    """The body is the file itself. A form would be spooled to disk unencrypted."""
    megabytes = request.front.sluice.settings.limits.file_megabytes
    too_large = request.error(413, "file_too_large", megabytes=f"{megabytes:g}")
    content = await request.bytes(int(megabytes * (1 << 20)), too_large)
    id = await request.store.web_files.add(request.user, request.chat, request.thread, content)
    return json_response({"id": id}, 201)


def _incoming(request: WebRequest, body: _Keyed, kind: Kind, command: str, text: str) -> WebIncoming:
    incoming = WebIncoming(kind, request.chat, request.user, request.thread, command=command, text=text)
    tag, query = language_for(request.http), body.key if kind == "press" else ""
    return replace(incoming, private_chat=True, language_tag=tag, key=body.key, query=query)


async def _stored(request: WebRequest, id: int) -> WebMessage:
    row = await request.store.web_messages.get(request.user, id)
    if row is None or row.thread != request.thread:
        raise request.error(404, "stale")
    return WebMessage.loads(row.body)


async def _document(request: WebRequest, upload: _Upload) -> Document:
    if (size := await request.store.web_files.size(request.user, upload.id)) is None:
        raise request.error(404, "file_gone")
    return Document(upload.id, upload.name, size)


async def _accept(request: WebRequest, incoming: WebIncoming) -> Response:
    if not await request.front.accept(incoming):
        raise request.error(429, "too_fast")
    return json_response({"trace": request.front.trace_for(request.user, incoming.key)}, 202)
