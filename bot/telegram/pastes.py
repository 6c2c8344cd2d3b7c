"""Puts together the messages that are parts of one: a long paste, an album, forwards and their comment.

A client cuts a paste into messages that nothing links. Waiting a moment joins most of them, but a part can
be late by any time. So each message is also linked to its sender's previous one as it arrives.
"""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from bot.chat.commands.table import COMMANDS, is_question
from bot.chat.messages import InboxEntry
from bot.chat.queues import ChatQueues
from bot.chat.users import Users
from bot.telegram.api import Json
from bot.telegram.rendering import MESSAGE_UNITS
from bot.telegram.updates import Update
from pipeline.guard.scanner import Scanner
from pipeline.sluice import Sluice

_MOST_PARTS = 200
# A client cuts a paste at the limit, or at a break in the limit's second half.
_SHORTEST_CUT = MESSAGE_UNITS // 2 - 48
_SHORTEST_FULL = MESSAGE_UNITS - 96
_FULL_WAITS_LONGER = 5
_SECONDS_APART = 5
_LONGEST_COMMAND = 100
_SEAM = 300
_LINK_FIELDS = ("message", "date", "length", "command", "album", "forwarded", "text")
Sender = tuple[str, str, str]


class Pastes:
    def __init__(self, sluice: Sluice, users: Users, polling_since: Callable[[], float]) -> None:
        self._sluice = sluice
        self._settings = sluice.settings.telegram
        self._users = users
        self._polling_since = polling_since
        self._latest: dict[Sender, Update | None] = {}
        """Each user's latest message, with a digest in place of its text."""
        self._answered: dict[Sender, list[Update]] = {}
        """The parts of a paste that was answered while more might follow."""

    def link(self, update: Update) -> bool:
        """Marks a message that continues its sender's previous one. Returns whether to keep the update."""
        if update.kind == "migration" or not self._users.admits_sender(update):
            return update.addressed
        sender = _sender(update)
        last = self._latest[sender] if sender in self._latest else self._recall(sender)
        if update.kind != "message":
            # Someone who presses a button has finished pasting their question.
            if last and is_question(last.command) and (update.command == "retry" or not _is_full(last)):
                self._latest[sender] = None
            return True
        digest = self._sluice.store.inbox.trace_for(ascii(update.text.strip()))
        # Sending the very text that was just checked is asking it.
        was_checked = last and _may_be_cut(last) and (last.command, last.text) == ("check", digest)
        if last and _continues(last, update) and not was_checked:
            update.continues, digest = last.message, ""
            if _may_be_cut(last):
                update.command, update.text = "", update.typed_command + update.text
            if not is_question(last.command):
                # The rest of a /check, or of any command that asks no model, must reach no model either.
                update.command = "check"
        # An album's caption, or the mention in a long paste, may be on any of its parts.
        keep = bool(update.addressed or update.continues or update.album or _may_be_cut(update))
        link: Json = {name: getattr(update, name) for name in _LINK_FIELDS} | {"text": digest}
        self._latest[sender] = Update("message", update.chat, **link) if keep else None
        return keep

    async def save_links(self, updates: Sequence[Update]) -> None:
        """Stores what `link` needs after a restart: ids and lengths, and no text."""
        for sender in {_sender(update) for update in updates} & self._latest.keys():
            last, saved = self._latest[sender], None
            if last and (_may_be_cut(last) or last.command == "check"):
                saved = json.dumps({name: getattr(last, name) for name in _LINK_FIELDS})
            await self._users.set_preference(*_preference(sender), saved)

    async def gather(self, first: InboxEntry, queues: ChatQueues) -> tuple[list[InboxEntry], Update]:
        """The entry with those that belong to it, once no more can be expected, and all as one message."""
        head = cast(Update, first.incoming)
        if head.kind != "message":
            return [first], _merge([head], self._sluice.guard.scanner)
        entries, is_closed = await self._wait_for_parts(first, queues)
        parts = [cast(Update, entry.incoming) for entry in entries]
        earlier = self._answered.pop(_sender(head), [])
        if rejoins := bool(earlier and earlier[-1].message == head.continues and len(earlier) < _MOST_PARTS):
            parts = earlier + parts
        scanner = self._sluice.guard.scanner
        # Joining parts scans every seam.
        whole = await asyncio.to_thread(_merge, parts, scanner) if parts[1:] else _merge(parts, scanner)
        whole.continues, whole.asks_again = head.continues, rejoins
        whole.unfinished = _is_full(parts[-1]) and not is_closed
        if (whole.command == "check" and _may_be_cut(parts[-1])) or whole.unfinished:
            self._answered[_sender(head)] = parts
        return entries, whole

    async def _wait_for_parts(self, first: InboxEntry, queues: ChatQueues) -> tuple[list[InboxEntry], bool]:
        """Also returns whether a message that is no part of it has followed."""
        if not takes_parts(first.incoming.command):
            return [first], True
        while True:
            entries = [first]
            for entry in queues.from_same_sender(first.incoming)[1:]:
                if entry.incoming.kind != "message":
                    continue
                if not _is_next_part(entries[-1], entry):
                    return entries, True
                if len(entries) == _MOST_PARTS:
                    return entries, False
                entries.append(entry)
            if (left := self._deadline(entries[-1]) - time.monotonic()) <= 0:
                return entries, False
            await asyncio.sleep(min(left, 0.1))

    def _deadline(self, entry: InboxEntry) -> float:
        part, wait = cast(Update, entry.incoming), self._settings.merge_wait_seconds
        if not (_may_be_cut(part) or part.album or part.forwarded):
            return entry.arrived + wait
        longer = self._settings.paste_wait_seconds * (_FULL_WAITS_LONGER if _is_full(part) else 1)
        # Time in which polling failed does not count: the next part may be waiting at Telegram.
        return max(entry.arrived, self._polling_since()) + max(wait, longer)

    def _recall(self, sender: Sender) -> Update | None:
        saved = self._users.preference(*_preference(sender))
        return Update("message", sender[0], **json.loads(saved)) if saved else None


def takes_parts(command: str) -> bool:
    return command == "check" or is_question(command)


def _sender(update: Update) -> Sender:
    return update.chat, update.thread, update.user


def _preference(sender: Sender) -> tuple[str, str]:
    chat, thread, user = sender
    return user, f"paste:{chat}:{thread}"


def _may_be_cut(part: Update) -> bool:
    return part.length >= _SHORTEST_CUT and not part.forwarded


def _is_full(part: Update) -> bool:
    return part.length >= _SHORTEST_FULL and not part.forwarded


def _continues(last: Update, update: Update) -> bool:
    """For two messages that one user sent in a row, in one chat and topic."""
    soon = abs(update.date - last.date) <= _SECONDS_APART
    if update.album and update.album == last.album:
        return takes_parts(update.command)
    if update.command:
        # A cut can fall just before a slash. What follows is then no known command, or too long for one.
        is_text = update.command not in COMMANDS or (soon and len(update.text) > _LONGEST_COMMAND)
        return _may_be_cut(last) and is_text and update.command not in ("check", "local")
    if _may_be_cut(last):
        return soon or _is_full(last) or not is_question(last.command)
    return soon and takes_parts(last.command) and (last.forwarded or update.forwarded)


def _is_next_part(previous: InboxEntry, entry: InboxEntry) -> bool:
    last, part = cast(Update, previous.incoming), cast(Update, entry.incoming)
    if part.continues and part.continues == last.message:
        return True
    # Rows from version 0.1 have no links, and those of an upgraded group no message ids.
    return entry.restarts is not None and (
        bool(part.continues) or (not part.command and _continues(last, part))
    )


def _merge(parts: Sequence[Update], scanner: Scanner) -> Update:
    speaker = max(parts, key=lambda part: (bool(part.command), part.addressed and not part.forwarded))
    own = [part for part in parts if not part.forwarded]
    pieces = [part.text for part in own[:1]]
    for previous, part in pairwise(own):
        pieces += [_seam(previous, part, scanner), part.text]
    forwards = [text for part in parts if part.forwarded for text in (part.text, *part.links) if text]
    return replace(
        speaker,
        # Links go last, so that none lands inside a value that the cut ran through.
        text="\n".join(["".join(pieces), *(link for part in own for link in part.links)]).strip(),
        documents=list(dict.fromkeys(each for part in parts for each in part.documents)),
        quoted=next((part.quoted for part in parts if part.quoted), None),
        forwarded_text="\n\n".join(forwards),
        forwards_answer=any(part.forwards_answer for part in parts),
        unsupported=all(part.unsupported for part in parts),
        partly_unsupported=any(part.unsupported or part.partly_unsupported for part in parts),
    )


def _seam(previous: Update, part: Update, scanner: Scanner) -> str:
    """A client drops the white space at a cut, so it is unknown whether there was any.

    The reading in which the rules find more is the safe one.
    """
    if not _may_be_cut(previous):
        return "\n"

    def found(seam: str) -> int:
        findings = scanner.scan(previous.text[-_SEAM:] + seam + part.text[:_SEAM])
        return sum(len("".join(finding.value.split())) for finding in findings)

    return max(("", "\n") if previous.length >= MESSAGE_UNITS - 1 else ("\n", ""), key=found)
