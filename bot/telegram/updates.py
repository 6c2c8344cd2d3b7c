"""Reads the Bot API's updates."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

from telegramify_markdown import utf16_len

from bot.chat.commands.table import command_in
from bot.chat.messages import Document, Incoming, Quoted
from bot.chat.users import SHARED_IDS
from bot.telegram.api import Json
from bot.telegram.rendering import MESSAGE_UNITS
from bot.telegram.rich_text import RichText

WANTED_UPDATES = ["message", "edited_message", "callback_query"]
_REMEMBERED_TEXTS = 10_000
_GENERAL_TOPIC = 1
_FILE_NAMES = {"document": "file", "photo": "photo", "voice": "voice note", "audio": "audio"}
_SERVICE_FIELD = re.compile(
    r"(new|left|delete)_chat_|.*_chat_created|pinned_message|(general_)?forum_topic_|video_chat_"
    r"|message_auto_delete_timer_changed|write_access_allowed|chat_background_set|boost_added"
)


@dataclass(repr=False)
class Update(Incoming):
    """An incoming message, with what is needed to tell which others it belongs with."""

    date: int = 0
    length: int = 0
    """Of the text as it was sent, in UTF-16 units. 0 for a text that Telegram's limit does not apply to."""
    typed_command: str = ""
    """What stood before `text`, in case it proves to be no command."""
    links: list[str] = field(default_factory=list)
    """Addresses that hide behind words of the text."""
    forwarded: bool = False
    album: str | None = None

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        if "documents" not in fields:
            # A row that version 0.1 left in the inbox.
            fields["documents"] = list(filter(None, map(fields.pop, ("quoted_document", "document"))))
            fields["private_chat"] = fields["chat"] > 0
            fields |= {name: str(fields[name] or "") for name in ("chat", "user", "thread", "new_chat")}
        return super().from_fields(fields)


class UpdateReader:
    def __init__(self, me: Json) -> None:
        self._id = me.get("id")
        self._username: str = me.get("username", "").lower()
        self._mention = re.compile(rf"(?<!\w)@{re.escape(self._username) or '(?!)'}\b", re.I | re.ASCII)
        self._text_hashes: dict[tuple[str, int], int] = {}

    def read(self, raw: Json) -> Update | None:
        """None for what needs no answer."""
        if query := raw.get("callback_query"):
            return _press(query)
        if not (message := raw.get("message") or raw.get("edited_message")):
            return None
        update = _migration(message) or self._message(message)
        if not update or not update.addressed:
            return update if "message" in raw else None
        place, text = (update.chat, update.message), _content(message)[0]
        before, self._text_hashes[place] = self._text_hashes.get(place), hash(text)
        if len(self._text_hashes) > _REMEMBERED_TEXTS:
            del self._text_hashes[next(iter(self._text_hashes))]
        if "message" in raw:
            return update
        # Telegram also reports a message's first reaction as an edit.
        has_changed = "edit_date" in message if before is None else before != hash(text)
        return (
            replace(update, kind="edit", date=message.get("edit_date", 0)) if text and has_changed else None
        )

    def _message(self, message: Json) -> Update | None:
        sender = message.get("from")
        if not sender or any(map(_SERVICE_FIELD.match, message)):
            return None
        update = _envelope(message, sender)
        if "sender_chat" in message:
            update.user = SHARED_IDS[0]
        elif sender.get("is_bot") and update.user not in SHARED_IDS:
            return None
        text, update.links, has_media = _content(message)
        update.length = utf16_len(text) if len(text) <= MESSAGE_UNITS and "rich_message" not in message else 0
        update.album = message.get("media_group_id")
        is_text = "text" in message or ("rich_message" in message and bool(text))
        update.unsupported = not is_text and not _documents(message)
        replies_to_bot = self._read_quote(message, update)
        quotes_media = bool(update.quoted and not update.quoted.text and not update.documents)
        update.partly_unsupported = has_media or quotes_media
        update.documents += _documents(message, is_own="forward_origin" not in message)
        if origin := message.get("forward_origin"):
            # Someone else's words are material, never a command or a mention.
            update.forwarded, update.forwards_answer = True, self._is_me(origin.get("sender_user"))
            update.text, update.addressed = text, update.private_chat
            return update
        text, mentions = self._mention.subn("", text)
        command = command_in(text)
        if command.bot and self._username and command.bot != self._username:
            return None
        update.command = command.name
        update.typed_command, update.text = text[: command.end], text[command.end :]
        update.addressed = bool(update.private_chat or command.name or mentions or replies_to_bot)
        return update

    def _read_quote(self, message: Json, update: Update) -> bool:
        """Returns whether it replies to the bot."""
        excerpt = message.get("quote", {}).get("text")
        if elsewhere := message.get("external_reply"):
            by_bot = self._is_me(elsewhere.get("origin", {}).get("sender_user"))
            update.quoted, update.documents = Quoted(excerpt or "", 0, by_bot), _documents(elsewhere)
        replied = message.get("reply_to_message")
        # Every message in a topic counts as a reply to the topic's creation.
        if not replied or "forum_topic_created" in replied:
            return False
        by_bot, (text, links, _) = self._is_me(replied.get("from")), _content(replied)
        forwards_answer = self._is_me(replied.get("forward_origin", {}).get("sender_user"))
        asked = update.private_chat or command_in(text).name or self._mention.search(text)
        update.documents = _documents(replied)
        text = "\n".join([self._mention.sub("", excerpt or text), *links])
        was_a_turn, file_id = (
            bool(by_bot or forwards_answer or asked),
            next((each.file_id for each in update.documents), None),
        )
        update.quoted = Quoted(text, replied.get("message_id", 0), was_a_turn, file_id or "", not by_bot)
        return by_bot

    def _is_me(self, user: Json | None) -> bool:
        return user is not None and user.get("id") == self._id


def _envelope(message: Json, sender: Json) -> Update:
    # A plain reply thread has an id too, and the General topic's id is refused in a send.
    thread = int(message.get("message_thread_id", 0)) if message.get("is_topic_message") else 0
    chat = int(message["chat"]["id"])
    return Update(
        "message",
        chat=str(chat),
        user=str(int(sender["id"])),
        thread=str(thread) if thread > _GENERAL_TOPIC else "",
        private_chat=message["chat"].get("type", "private") == "private" and chat > 0,
        message=int(message.get("message_id", 0)),
        date=int(message.get("date", 0)),
        name=" ".join(filter(None, (sender.get("first_name"), sender.get("last_name")))),
        username=sender.get("username"),
        language_tag=sender.get("language_code"),
        title=message["chat"].get("title", ""),
    )


def _press(query: Json) -> Update:
    message = query.get("message") or {"chat": {"id": query["from"]["id"]}}
    action, _, rest = query.get("data", "").partition(":")
    envelope = _envelope(message, query["from"])
    return replace(envelope, kind="press", date=0, command=action, text=rest, query=str(query["id"]))


def _migration(message: Json) -> Update | None:
    if new := message.get("migrate_to_chat_id"):
        return Update("migration", str(message["chat"]["id"]), new_chat=str(new))
    if old := message.get("migrate_from_chat_id"):
        return Update("migration", str(old), new_chat=str(message["chat"]["id"]))
    return None


def _content(message: Json) -> tuple[str, list[str], bool]:
    """The text, the addresses behind its links, and whether pictures were left out of it."""
    if "rich_message" in message:
        rich = RichText(message["rich_message"])
        return rich.text, list(dict.fromkeys(rich.links)), rich.has_media
    entities = message.get("entities") or message.get("caption_entities") or ()
    links = dict.fromkeys(entity["url"] for entity in entities if entity.get("url"))
    return str(message.get("text") or message.get("caption") or ""), list(links), False


def _documents(message: Json, *, is_own: bool = False) -> list[Document]:
    # A photo comes in several sizes, the largest last. An animation fills `document` as well.
    files = message | {"photo": next(reversed(message.get("photo", ())), None)}
    return [
        Document(
            file["file_id"],
            file.get("file_name") or name,
            file.get("file_size", 0),
            is_own and kind == "voice",
        )
        for kind, name in _FILE_NAMES.items()
        if (file := files.get(kind)) and "animation" not in message
    ]
