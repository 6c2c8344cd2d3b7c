"""A recording model server that speaks Ollama's, OpenAI's and Anthropic's protocols."""

import json
import select
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any, Self

from pipeline.messages import Thinking, ToolCall

Body = dict[str, Any]
INPUT_TOKENS = 10
"""What every prompt is said to cost. An answer costs one token a chunk."""


@dataclass
class Reply:
    chunks: str | Sequence[str] = ()
    """The answer, or with a failing `status` the error's message."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0
    """Seconds before each chunk."""
    hang: bool = False
    """After the chunks, stay silent until the client leaves."""
    cut: bool = False
    """After the chunks, end without saying that the answer is done."""
    garbage: bool = False
    """After the chunks, send what is not JSON."""
    tool_calls: Sequence[ToolCall] = ()
    thinking: Sequence[Thinking] = ()
    """Before the chunks."""
    cuts: Sequence[int] = (3,)
    """Where a tool call's arguments are cut into pieces."""
    stop_sequence: str | None = None
    cached_tokens: int = 0
    error: str | None = None
    """After the chunks, send an error event of this type."""
    cut_short: bool = False
    """Say that the token limit was reached."""
    reason: str | None = None
    """Give this as the reason why the answer ended."""
    raw: Sequence[str] = ()
    """After the chunks, send these as they are, in place of the usual ending."""

    def __post_init__(self) -> None:
        self.chunks = [self.chunks] if isinstance(self.chunks, str) else list(self.chunks)


Script = str | Sequence[str] | Reply | Callable[[Body], "Script"]


def _line(event: Body) -> str:
    return json.dumps(event, ensure_ascii=False) + "\n"


def _data(event: Body) -> str:
    return f"data: {_line(event)}\n"


def _pieces(call: ToolCall, cuts: Sequence[int]) -> list[str]:
    arguments = json.dumps(call.arguments)
    return [arguments[start:end] for start, end in pairwise([0, *sorted(cuts), None])]


class _Ollama:
    content_type = "application/x-ndjson"

    def opening(self, reply: Reply) -> str:
        return "".join(_line({"message": {"thinking": each.text}, "done": False}) for each in reply.thinking)

    def text(self, text: str) -> str:
        return _line({"message": {"role": "assistant", "content": text}, "done": False})

    def error(self, kind: str) -> str:
        return _line({"error": kind})

    def ending(self, reply: Reply) -> Iterator[str]:
        for call in reply.tool_calls:
            made = {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            yield _line({"message": {"content": "", "tool_calls": [made]}, "done": False})
        usage = {"prompt_eval_count": INPUT_TOKENS, "eval_count": len(reply.chunks)}
        reason = reply.reason or ("length" if reply.cut_short else "stop")
        yield _line({"message": {"content": ""}, "done": True, "done_reason": reason, **usage})


class _OpenAI:
    content_type = "text/event-stream"

    def opening(self, reply: Reply) -> str:
        return ": keep-alive\n\n" + "".join(
            self._delta({"reasoning_content": each.text}) for each in reply.thinking
        )

    def _delta(self, delta: Body, reason: str | None = None) -> str:
        return _data({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    def text(self, text: str) -> str:
        return self._delta({"content": text})

    def error(self, kind: str) -> str:
        return _data({"error": {"type": kind, "message": kind}})

    def ending(self, reply: Reply) -> Iterator[str]:
        for index, call in enumerate(reply.tool_calls):
            first, *rest = _pieces(call, reply.cuts)
            head = {"id": call.id, "function": {"name": call.name, "arguments": first}}
            for part in (head, *({"function": {"arguments": piece}} for piece in rest)):
                yield self._delta({"content": None, "tool_calls": [{"index": index, **part}]})
        yield self._delta({}, reply.reason or ("length" if reply.cut_short else "stop"))
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": len(reply.chunks)}
        usage["prompt_tokens_details"] = {"cached_tokens": reply.cached_tokens}
        yield _data({"choices": [], "usage": usage}) + "data: [DONE]\n\n"


def _named(kind: str, **fields: Any) -> str:
    return f"event: {kind}\n" + _data({"type": kind, **fields})


def _block(index: int, start: Body, *deltas: Body) -> str:
    middle = "".join(_named("content_block_delta", index=index, delta=delta) for delta in deltas)
    opening = _named("content_block_start", index=index, content_block=start)
    return opening + middle + _named("content_block_stop", index=index)


def _thinking_block(index: int, block: Thinking) -> str:
    if block.redacted:
        return _block(index, {"type": "redacted_thinking", "data": block.signature})
    return _block(
        index,
        {"type": "thinking", "thinking": "", "signature": ""},
        *({"type": "thinking_delta", "thinking": half} for half in (block.text[:5], block.text[5:])),
        {"type": "signature_delta", "signature": block.signature},
    )


class _Anthropic:
    content_type = "text/event-stream"

    def __init__(self, text_index: int = 0) -> None:
        self._index = text_index

    def opening(self, reply: Reply) -> str:
        usage = {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": 1,
            "cache_read_input_tokens": reply.cached_tokens,
        }
        return (
            _named("message_start", message={"usage": usage})
            + "".join(_thinking_block(index, block) for index, block in enumerate(reply.thinking))
            + _named("content_block_start", index=self._index, content_block={"type": "text", "text": ""})
            + _named("ping")
        )

    def text(self, text: str) -> str:
        return _named("content_block_delta", index=self._index, delta={"type": "text_delta", "text": text})

    def error(self, kind: str) -> str:
        return _named("error", error={"type": kind, "message": kind})

    def ending(self, reply: Reply) -> Iterator[str]:
        yield _named("content_block_stop", index=self._index)
        for index, call in enumerate(reply.tool_calls, self._index + 1):
            deltas = (
                {"type": "input_json_delta", "partial_json": each} for each in _pieces(call, reply.cuts)
            )
            yield _block(index, {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, *deltas)
        usual = "tool_use" if reply.tool_calls else "stop_sequence" if reply.stop_sequence else "end_turn"
        reason = reply.reason or ("max_tokens" if reply.cut_short else usual)
        delta = {"stop_reason": reason, "stop_sequence": reply.stop_sequence}
        yield _named("message_delta", delta=delta, usage={"output_tokens": len(reply.chunks)})
        yield _named("message_stop")


_Dialect = _Ollama | _OpenAI | _Anthropic
_DIALECTS: dict[str, _Dialect] = {
    "/api/chat": _Ollama(),
    "/v1/chat/completions": _OpenAI(),
    "/v1/messages": _Anthropic(),
}


class FakeModel:
    def __init__(self, reply: Script = "ok") -> None:
        self.reply = reply
        self.queue: list[Script] = []
        """One-off replies, used before `reply`."""
        self.requests: list[Body] = []
        self.headers: list[dict[str, str]] = []
        """Those of each request in `requests`, with lower-case names."""
        self.proxied: set[str] = set()
        """Models that it says are served by a remote host."""
        self.pages: dict[str, Body] = {}
        """More answers to GET, by path."""
        self.abandoned = threading.Event()
        """Set when a client leaves a hanging reply."""
        self._lock = threading.Lock()
        self._port = 0
        self._server: _Server | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._port}"

    @property
    def seen(self) -> str:
        return "".join(map(_line, self.requests))

    def start(self) -> None:
        self._server = _Server(self, self._port)
        self._port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self) -> None:
        if self._server:
            self._server.stop()
            self._server = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def answer(self, body: Body, headers: dict[str, str]) -> Reply:
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            script = self.queue.pop(0) if self.queue else self.reply
        while callable(script):
            script = script(body)
        return script if isinstance(script, Reply) else Reply(script)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, model: FakeModel, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.model = model
        self.connections: set[socket.socket] = set()

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def log_message(self, *_: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        remote = [{"name": name, "remote_host": "https://example.com"} for name in self.server.model.proxied]
        pages: dict[str, Body] = {"/api/tags": {"models": remote}, "/v1/models": {"data": []}}
        pages |= self.server.model.pages
        self._send_json(200 if self.path in pages else 404, pages.get(self.path, {}))

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionAbortedError
        body, model = json.loads(raw), self.server.model
        if self.path == "/api/show":
            remote = {"remote_host": "https://example.com"} if body["model"] in model.proxied else {}
            return self._send_json(200, {"capabilities": ["completion", "tools"], **remote})
        if self.path not in _DIALECTS:
            return self._send_json(404, {})
        reply = model.answer(body, {name.lower(): value for name, value in self.headers.items()})
        if reply.status != 200:
            return self._send_json(reply.status, {"error": {"message": "".join(reply.chunks)}}, reply.headers)
        is_anthropic = self.path == "/v1/messages"
        return self._stream(_Anthropic(len(reply.thinking)) if is_anthropic else _DIALECTS[self.path], reply)

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, status: int, body: Body, headers: Mapping[str, str] | None = None) -> None:
        raw = json.dumps(body).encode()
        framing = {"Content-Type": "application/json", "Content-Length": str(len(raw))}
        self._begin(status, {**framing, **(headers or {})})
        self.wfile.write(raw)

    def _write(self, text: str) -> None:
        if raw := text.encode():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(raw), raw))

    def _wait(self, seconds: float | None) -> None:
        """The socket turns readable only when the client leaves or the server stops."""
        poll = select.poll()
        poll.register(self.connection, select.POLLIN)
        if poll.poll(None if seconds is None else seconds * 1000):
            self.server.model.abandoned.set()
            raise ConnectionAbortedError

    def _stream(self, dialect: _Dialect, reply: Reply) -> None:
        framing = {"Content-Type": dialect.content_type, "Transfer-Encoding": "chunked"}
        self._begin(200, {**framing, **reply.headers})
        self._write(dialect.opening(reply))
        for chunk in reply.chunks:
            if reply.delay:
                self._wait(reply.delay)
            self._write(dialect.text(chunk))
        for text in reply.raw:
            self._wait(reply.delay)
            self._write(text)
        if reply.hang:
            self._wait(None)
        elif reply.garbage:
            self._write("data: <html>not JSON\n\n")
        elif reply.error:
            self._write(dialect.error(reply.error))
        elif not (reply.cut or reply.raw):
            self._write("".join(dialect.ending(reply)))
        self.wfile.write(b"0\r\n\r\n")
