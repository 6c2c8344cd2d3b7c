"""A reply as the Telegram messages that it takes, each as the outbox stores it."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from telegram import InputFile

from bot.chat.context import Context
from bot.chat.messages import ButtonRows, Reply
from bot.telegram.api import Json
from bot.telegram.rendering import MESSAGE_UNITS, Formatted, is_plain, render, split
from pipeline.guard.placeholders import ANY_STYLE
from pipeline.text import off_loop_if_long

LONGEST_IN_MESSAGES = 3 * MESSAGE_UNITS


@dataclass(frozen=True, repr=False)
class Outgoing:
    """One message or file. Its fields mean what those of `Reply` do."""

    chat: int
    text: str = ""
    thread: int = 0
    reply_to: int = 0
    replaces: int | None = None
    entities: list[Json] = field(default_factory=list)
    keyboard: ButtonRows = ()
    file_name: str | None = None
    trace: str | None = None
    then: "Outgoing | None" = None
    otherwise: "Outgoing | None" = None

    @classmethod
    def to(cls, reply: Reply) -> Self:
        """An empty message with the reply's address."""
        thread = int(reply.thread or 0)
        return cls(int(reply.chat), "", thread, reply.reply_to, reply.replaces, trace=reply.trace)

    def saying(self, whole: Formatted, keyboard: ButtonRows = ()) -> list[Self]:
        """As many messages to this address as the text needs, with the buttons under the last."""
        pieces = split(whole)
        return [
            replace(
                self,
                text=piece.text,
                entities=[entity.to_dict() for entity in piece.entities],
                keyboard=keyboard if piece is pieces[-1] else (),
                replaces=self.replaces if piece is pieces[0] else None,
            )
            for piece in pieces
        ]

    def simpler(self) -> Self | None:
        """What to try when Telegram rejects this message."""
        if self.entities:
            return replace(self, entities=[])
        if self.replaces:
            return replace(self, replaces=None)
        if self.thread or self.reply_to:
            return replace(self, thread=0, reply_to=0)
        return None

    def as_call(self) -> tuple[str, Json]:
        """Every message that the bot sends is made here, so none has a link preview."""
        address: Json = {"chat_id": self.chat}
        if self.replaces:
            address["message_id"] = self.replaces
        else:
            address["message_thread_id"] = self.thread or None
            if self.reply_to:
                address["reply_parameters"] = {
                    "message_id": self.reply_to,
                    "allow_sending_without_reply": True,
                }
        if self.file_name:
            return "sendDocument", address | {
                "document": InputFile(self.text.encode(errors="replace"), self.file_name)
            }
        rows = [
            [{"text": label, "callback_data": data} for label, data in row] for row in self.keyboard if row
        ]
        return "editMessageText" if self.replaces else "sendMessage", address | {
            "text": self.text,
            "entities": self.entities or None,
            "link_preview_options": {"is_disabled": True},
            "reply_markup": {"inline_keyboard": rows} if rows else None,
        }

    def dumps(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def loads(cls, body: str) -> Self:
        return cls._from(json.loads(body))

    @classmethod
    def _from(cls, fields: Json) -> Self:
        sequels: Json = {name: fields[name] and cls._from(fields[name]) for name in ("then", "otherwise")}
        return cls(**fields | sequels)


async def as_outgoing(context: Context, reply: Reply) -> list[Outgoing]:
    if reply.file_name:
        return [replace(Outgoing.to(reply), text=reply.text, file_name=reply.file_name)]
    first, *rest = (
        _preview_messages(context, reply) if reply.preview else await _text_messages(context, reply)
    )
    then, otherwise = [
        (await as_outgoing(context, each))[0] if each else None for each in (reply.then, reply.otherwise)
    ]
    return [replace(first, then=then, otherwise=otherwise), *rest]


async def _text_messages(context: Context, reply: Reply) -> list[Outgoing]:
    to = Outgoing.to(reply)
    if len(reply.text) > LONGEST_IN_MESSAGES:
        text = Formatted(context.translator.say("in_file"))
        name = "answer.md" if reply.markdown else "sluice.txt"
        files = [replace(to, replaces=None, text=reply.text, file_name=name)]
    else:
        text, files = await _formatted(context, reply), []
    return to.saying(text.followed_by("\n".join(reply.notes), "italic"), reply.buttons) + files


def _preview_messages(context: Context, reply: Reply) -> list[Outgoing]:
    """One message if it all fits. Else the text is a file, and the buttons come only after it."""
    to, heading, notes = Outgoing.to(reply), Formatted(reply.text), "\n".join(reply.notes)
    if len(reply.preview) <= MESSAGE_UNITS:
        whole = heading.followed_by(reply.preview, "blockquote", ANY_STYLE).followed_by(notes, "italic")
        if len(messages := to.saying(whole, reply.buttons)) == 1:
            return messages
    below = replace(to, replaces=None)
    question = Formatted(context.translator.say("preview_in_file")).followed_by(notes, "italic")
    file = replace(below, text=reply.preview, file_name="preview.txt")
    return [*to.saying(heading), file, *below.saying(question, reply.buttons)]


async def _formatted(context: Context, reply: Reply) -> Formatted:
    if not reply.markdown or is_plain(reply.text):
        return Formatted(reply.text.strip())
    translator = await context.with_vault(context.translator, reply.trace or "")
    return await off_loop_if_long(lambda text: render(text, translator.redact), reply.text)
