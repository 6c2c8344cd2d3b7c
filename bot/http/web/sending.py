"""The endpoints that hand something to `bot.chat`: a message, an edit, a press, a clicked word, a file."""

from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from bot.chat.commands.table import COMMAND_PATTERN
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
    incoming = _incoming(request, "edit" if body.edits else "message")
    command = COMMAND_PATTERN.match(body.text)
    incoming.typed = body.text.strip()
    incoming.command = command["name"].lower() if command else ""
    incoming.text = body.text[command.end() if command else 0 :].strip()
    if body.edits:
        edited = await _stored(request, body.edits)
        if edited.role != "user":
            raise request.error(400, "bad_request")
        incoming.message, incoming.about, incoming.documents = body.edits, body.edits, edited.documents
    else:
        incoming.message = message_id(request.front.trace_for(request.user, body.key))
        incoming.documents = [await _document(request, each) for each in body.files]
    if not (incoming.typed or incoming.documents):
        raise request.error(400, "empty")
    return await _accept(request, incoming, body.key)


async def press(request: WebRequest) -> Response:
    """Only a button that this conversation shows, so none reaches a turn of another front."""
    body = await request.body(_Press)
    if not (await _stored(request, body.message)).has_button(body.data):
        raise request.error(409, "stale")
    incoming = _incoming(request, "press")
    incoming.command, _, incoming.text = body.data.partition(":")
    incoming.message, incoming.about, incoming.query = body.message, body.message, body.key
    return await _accept(request, incoming, body.key)


async def hide(request: WebRequest) -> Response:
    """To `bot.chat`, clicked words are a reply to the preview."""
    body = await request.body(_Hide)
    offered = await _stored(request, body.message)
    if not offered.preview or offered.outcome:
        raise request.error(409, "stale")
    incoming = _incoming(request, "message")
    incoming.text, incoming.about = body.words, body.message
    incoming.quoted = Quoted("…", body.message, was_a_turn=True)
    return await _accept(request, incoming, body.key)


async def stop(request: WebRequest) -> Response:
    body = await request.body(_Stop)
    incoming = _incoming(request, "press")
    incoming.command, incoming.text, incoming.query = "stop", body.trace, body.key
    return await _accept(request, incoming, body.key)


async def change_setting(request: WebRequest) -> Response:
    body = await request.body(_Setting)
    incoming = _incoming(request, "message")
    incoming.command, incoming.text, incoming.quiet = body.command, body.value, True
    return await _accept(request, incoming, body.key)


async def upload(request: WebRequest) -> Response:
    """The body is the file itself. A form would be spooled to disk unencrypted."""
    megabytes = request.front.sluice.settings.limits.file_megabytes
    too_large = request.error(413, "file_too_large", megabytes=f"{megabytes:g}")
    content = await request.bytes(int(megabytes * (1 << 20)), too_large)
    id = await request.store.web_files.add(request.user, request.chat, request.thread, content)
    return json_response({"id": id}, 201)


def _incoming(request: WebRequest, kind: Kind) -> WebIncoming:
    tag = language_for(request.http)
    return WebIncoming(kind, request.chat, request.user, request.thread, private_chat=True, language_tag=tag)


async def _stored(request: WebRequest, id: int) -> WebMessage:
    row = await request.store.web_messages.get(request.user, id)
    if row is None or row.thread != request.thread:
        raise request.error(404, "stale")
    return WebMessage.loads(row.body)


async def _document(request: WebRequest, upload: _Upload) -> Document:
    if (size := await request.store.web_files.size(request.user, upload.id)) is None:
        raise request.error(404, "file_gone")
    return Document(upload.id, upload.name, size)


async def _accept(request: WebRequest, incoming: WebIncoming, key: str) -> Response:
    incoming.key = key
    if not await request.front.accept(incoming):
        raise request.error(429, "too_fast")
    return json_response({"trace": request.front.trace_for(request.user, key)}, 202)
