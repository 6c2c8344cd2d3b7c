"""A recording Bot API server on loopback. Standard library only, so that it also runs in a bare guest.

with FakeTelegram() as telegram:      # give the bot telegram.url and telegram.token
    telegram.say(1002, "hello")
    telegram.wait(lambda: telegram.messages(1002))
"""

import itertools
import json
import socket
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from email import policy
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, unquote

Json = dict[str, Any]
TOKEN = "424242:" + "fake-token-" * 3 + "00"
BOT = {"id": 424242, "is_bot": True, "first_name": "Sluice", "username": "sluice_test_bot"}
MINIMAL_METHODS = ("getMe", "getUpdates", "sendMessage", "editMessageText", "answerCallbackQuery")
_STRING_FIELDS = ("text", "caption", "action", "callback_query_id", "file_id", "language_code")


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Refused(Exception):
    def __init__(self, status: int, description: str, **parameters: int) -> None:
        self.status = status
        self.body: Json = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


@dataclass
class Call:
    method: str
    params: Json
    at: float = field(default_factory=time.monotonic)
    status: int | None = None
    """None until it is answered."""


@dataclass
class _Fault:
    method: str
    times: float
    refusal: Refused | None
    when: Callable[[Json], object]


class FakeTelegram:
    """`methods` limits what it knows; `sparse` returns bare objects; `record=False` keeps memory flat."""

    def __init__(
        self,
        *,
        port: int = 0,
        methods: Collection[str] | None = None,
        sparse: bool = False,
        long_poll: bool = True,
        record: bool = True,
    ) -> None:
        self.token = TOKEN
        self.methods, self.sparse, self.long_poll, self.record = methods, sparse, long_poll, record
        self.calls: list[Call] = []
        self.on_call: Callable[[Call], object] = lambda call: None
        """Runs on the server's thread, after a call has taken effect and before its response."""
        self.updates: list[Json] = []
        """Those that the bot has not yet confirmed by moving its offset."""
        self.blocked: set[int] = set()
        """Chats that the bot may not write to."""
        self.migrated: dict[int, int] = {}
        self.languages: dict[int, str] = {}
        self.reads_all_group_messages = False
        self.webhook = ""
        self.files_dir: Path | None = None
        """Makes it a self-hosted server, which keeps its files there and serves none."""
        self.local_mode = False
        """Such a server then names a file by its whole path."""
        self._files: dict[str, bytes] = {}
        self._sent: dict[int, dict[int, Json]] = {}
        self._faults: list[_Fault] = []
        self._update_ids, self._message_ids = itertools.count(1), itertools.count(2)
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._server = _Server(self, port)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify_all()
        self._server.stop()

    # What people do.

    def together(self) -> threading.Condition:
        """Updates made inside `with together():` reach the bot in one batch."""
        return self._changed

    def push(self, **update: Json) -> None:
        with self._changed:
            self.updates.append({"update_id": next(self._update_ids), **update})
            self._changed.notify_all()

    def say(self, user: int, text: str | None = None, *, chat: int | None = None, **fields: Any) -> Json:
        """A message in the user's own chat, or in the group `chat`. `fields` are the Bot API's."""
        message = self._message(chat or user, self.user(user))
        if text is not None:
            message["text"] = text
            if text.startswith("/") and not self.sparse:
                message["entities"] = [{"type": "bot_command", "offset": 0, "length": units(text.split()[0])}]
        self.push(message=message | fields)
        return message | fields

    def press(self, user: int, message: Json, data: str) -> str:
        """Returns the query's id. `data` need not be that of a real button."""
        query = {"id": f"q{next(self._message_ids)}", "from": self.user(user), "data": data}
        self.push(callback_query=query | {"message": dict(message)} | self._unless_sparse(chat_instance="1"))
        return query["id"]

    def delete(self, message: Json) -> None:
        with self._changed:
            del self._sent[message["chat"]["id"]][message["message_id"]]

    def document(self, name: str, data: bytes) -> Json:
        """For `say(user, document=…)`."""
        file_id = f"file{len(self._files)}"
        self._files[file_id] = data
        return {"file_id": file_id, "file_unique_id": file_id, "file_name": name, "file_size": len(data)}

    def user(self, user: int) -> Json:
        language = self.languages.get(user, "en")
        return {"id": user} | self._unless_sparse(
            is_bot=False, first_name=f"Pat{user}", language_code=language
        )

    # What they see.

    def messages(self, chat: int) -> list[Json]:
        """The bot's messages as they now stand. A document's `content` is its text."""
        with self._changed:
            return list(self._sent.get(chat, {}).values())

    def called(self, *methods: str) -> list[Call]:
        return [call for call in list(self.calls) if call.method in methods]

    def wait(self, found: Callable[[], Any], seconds: float = 30) -> Any:
        with self._changed:
            if result := self._changed.wait_for(found, seconds):
                return result
        raise TimeoutError("the bot did not do what was awaited")

    # Faults.

    def fail(
        self,
        method: str,
        status: int,
        description: str = "Failure",
        *,
        times: float = 1,
        when: Callable[[Json], object] = lambda params: True,
        **parameters: int,
    ) -> None:
        """`parameters` are the response's, such as `retry_after`."""
        with self._changed:
            self._faults.append(_Fault(method, times, Refused(status, description, **parameters), when))

    def stall(self, method: str, *, times: float = 1) -> None:
        """The call has no effect, and never returns."""
        with self._changed:
            self._faults.append(_Fault(method, times, None, lambda params: True))

    def mend(self) -> None:
        with self._changed:
            self._faults.clear()

    # The server's side.

    def serve(self, token: str, method: str, params: Json) -> tuple[int, Json]:
        call = Call(method, params)
        with self._changed:
            if self.record:
                self.calls.append(call)
            try:
                call.status, body = 200, {"ok": True, "result": self._result(token, method, params)}
            except Refused as refusal:
                call.status, body = refusal.status, refusal.body
            self._changed.notify_all()
        self.on_call(call)
        return call.status, body

    def download(self, path: str) -> bytes | None:
        return (
            None
            if self.files_dir
            else self._files.get(path.removeprefix(f"/file/bot{self.token}/documents/"))
        )

    def _result(self, token: str, method: str, params: Json) -> Any:
        if token != self.token:
            raise Refused(401, "Unauthorized")
        for fault in self._faults:
            if fault.method == method and fault.times > 0 and fault.when(params):
                fault.times -= 1
                if fault.refusal:
                    raise fault.refusal.with_traceback(None)
                self._changed.wait_for(self._stopped.is_set)
                raise ConnectionAbortedError
        handlers: dict[str, Callable[[Json], Any]] = {
            "getMe": lambda _: (
                BOT | self._unless_sparse(can_read_all_group_messages=self.reads_all_group_messages)
            ),
            "getWebhookInfo": lambda _: {"url": self.webhook, "pending_update_count": len(self.updates)},
            "getUpdates": self._get_updates,
            "getFile": self._get_file,
            "sendMessage": self._send,
            "sendDocument": self._send,
            "editMessageText": self._edit,
            "editMessageReplyMarkup": self._edit,
            **dict.fromkeys(("sendChatAction", "answerCallbackQuery", "setMyCommands"), lambda _: True),
        }
        if method not in handlers or (self.methods is not None and method not in self.methods):
            raise Refused(404, "Not Found")
        if (chat := params.get("chat_id")) in self.blocked:
            raise Refused(403, "Forbidden: bot was blocked by the user")
        if chat in self.migrated:
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refused(400, upgraded, migrate_to_chat_id=self.migrated[chat])
        _check_limits(params)
        return handlers[method](params)

    def _get_updates(self, params: Json) -> list[Json]:
        if self.webhook:
            raise Refused(409, "Conflict: can't use getUpdates method while webhook is active")
        self.updates[:] = [each for each in self.updates if each["update_id"] >= params.get("offset", 0)]
        self._changed.notify_all()
        if self.long_poll:
            self._changed.wait_for(lambda: self.updates or self._stopped.is_set(), params.get("timeout", 0))
        return self.updates[: params.get("limit", 100)]

    def _get_file(self, params: Json) -> Json:
        if (file_id := params["file_id"]) not in self._files:
            raise Refused(400, "Bad Request: invalid file_id")
        if (size := len(self._files[file_id])) > 20 << 20:
            raise Refused(400, "Bad Request: file is too big")
        path = f"documents/{file_id}"
        if self.files_dir:
            (on_disk := self.files_dir / self.token / path).parent.mkdir(parents=True, exist_ok=True)
            on_disk.write_bytes(self._files[file_id])
            path = str(on_disk) if self.local_mode else path
        return {"file_id": file_id, "file_size": size, "file_path": path}

    def _send(self, params: Json) -> Json:
        message = self._message(params["chat_id"], BOT) | _content(params)
        if thread := params.get("message_thread_id"):
            message |= {"message_thread_id": thread, "is_topic_message": True}
        upload = {}
        if "document" in params:
            name, content = params["document"]
            message["document"], upload = self.document(name, content), {"content": content.decode()}
        if self.record:
            self._sent.setdefault(params["chat_id"], {})[message["message_id"]] = message | upload
        return {"message_id": message["message_id"]} if self.sparse else message

    def _edit(self, params: Json) -> Json | bool:
        if not self.record:
            return True
        chat = self._sent.get(params["chat_id"], {})
        if (before := chat.get(params["message_id"])) is None:
            raise Refused(400, "Bad Request: message to edit not found")
        replaced = ("reply_markup", "entities") if "text" in params else ("reply_markup",)
        after = {name: value for name, value in before.items() if name not in replaced} | _content(params)
        if after == before:
            raise Refused(400, "Bad Request: message is not modified")
        chat[params["message_id"]] = after
        return self.sparse or after

    def _message(self, chat: int, sender: Json) -> Json:
        place = {"id": chat, "type": "private"}
        if chat < 0:
            place = {"id": chat, "type": "supergroup"} | self._unless_sparse(title="Sales floor")
        stamp = self._unless_sparse(date=int(time.time()))
        return {"message_id": next(self._message_ids), "chat": place, "from": sender} | stamp

    def _unless_sparse(self, **fields: Any) -> Json:
        return {} if self.sparse else fields


def _content(params: Json) -> Json:
    """Entities past the hundredth are ignored."""
    shown = params | {"entities": params.get("entities", [])[:100]}
    return {name: shown[name] for name in ("text", "entities", "reply_markup") if shown.get(name)}


def _check_limits(params: Json) -> None:
    text = params.get("text", "x")
    edges = set(itertools.accumulate(map(units, text), initial=0)) if params.get("entities") else set()
    buttons = [button for row in params.get("reply_markup", {}).get("inline_keyboard", ()) for button in row]
    faults = {
        "message text is empty": not text.strip(),
        "message is too long": units(text) > (200 if "callback_query_id" in params else 4096),
        "message thread not found": params.get("message_thread_id") == 1,
        "can't parse entities": any(
            entity["length"] < 1 or not {entity["offset"], entity["offset"] + entity["length"]} <= edges
            for entity in params.get("entities", ())
        ),
        "BUTTON_DATA_INVALID": any(not 0 < len(each["callback_data"].encode()) <= 64 for each in buttons),
        "reply markup is too long": len(buttons) > 100,
    }
    for description, holds in faults.items():
        if holds:
            raise Refused(400, f"Bad Request: {description}")


def _parameters(content_type: str, body: bytes) -> Json:
    """A file is (name, bytes)."""
    if content_type.startswith("application/json"):
        return json.loads(body)
    fields: Json = {}
    if content_type.startswith("multipart/"):
        form = BytesParser(policy=policy.HTTP).parsebytes(
            f"Content-Type: {content_type}\r\n\r\n".encode() + body
        )
        for part in form.iter_parts():
            name, data = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
            fields[name] = (part.get_filename(), data) if part.get_filename() else data.decode()
    else:
        fields = dict(parse_qsl(body.decode(), keep_blank_values=True))
    return {
        name: json.loads(value) if isinstance(value, str) and name not in _STRING_FIELDS else value
        for name, value in fields.items()
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, telegram: FakeTelegram, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.telegram = telegram
        self.connections: set[socket.socket] = set()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: _Server

    def log_message(self, *_: Any) -> None:
        pass

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def do_GET(self) -> None:
        data = self.server.telegram.download(unquote(self.path))
        self._respond(404 if data is None else 200, data or b"")

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:
            raise ConnectionAbortedError
        token, _, method = unquote(self.path).removeprefix("/bot").partition("/")
        params = _parameters(self.headers.get("Content-Type", ""), body)
        status, answer = self.server.telegram.serve(token, method, params)
        self._respond(status, json.dumps(answer).encode())

    def _respond(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
