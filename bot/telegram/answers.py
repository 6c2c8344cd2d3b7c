"""The pipeline's answer as letters."""

from dataclasses import replace

from bot.telegram.letters import Key, Letter
from bot.telegram.rendering import Formatted, is_plain, render
from bot.telegram.visit import LONGEST_IN_MESSAGES, Visit
from pipeline.events import Answer, Notification
from pipeline.text import off_loop_if_long

_SETTLING = ("confirm", "cancel")
_PRESSED_ONCE = (*_SETTLING, "proceed", "escalate")


async def letters_for(visit: Visit, answer: Answer) -> list[Letter]:
    aside = answer.private and visit.incoming.in_group
    to = replace(visit.aside if aside else visit.here, trace=answer.trace.id)
    offered = [visit.voice.key(button.kind, f"{button.kind}:{button.ref}") for button in answer.buttons]
    keys = [*offered, *_standing_keys(visit, answer)]
    # A turn is asked again in the chat that it was asked in, so those buttons stay in the group.
    own_keys = [key for key in keys if not aside or key.data.startswith(_SETTLING)]
    letters = await _text_letters(visit, answer, to, own_keys)
    letters += [replace(to, replaces=None, text=file.text, file_name=file.name) for file in answer.files]
    if aside:
        letters = visit.pointing_to(letters, _rows([key for key in keys if key not in own_keys]))
    incoming = visit.incoming
    if incoming.kind == "press" and incoming.command in _PRESSED_ONCE and not answer.refusal:
        spent = {"chat_id": incoming.chat, "message_id": incoming.message}
        visit.office.meanwhile(visit.office.api.attempt("editMessageReplyMarkup", **spent))
    return letters + [letter for each in answer.notifications for letter in _notify(visit, each)]


async def letters_for_stopped(visit: Visit, so_far: Formatted | None) -> list[Letter]:
    trace = visit.entry.trace
    repeatable = _may_repeat(visit) and await visit.store.conversations.find(trace)
    keys = [visit.voice.key("retry", f"retry:{trace}")] if repeatable else []
    text = (so_far or Formatted("")).followed_by(visit.voice.say("stopped"), "italic")
    return replace(visit.here, trace=trace).saying(text, [keys])


async def _text_letters(visit: Visit, answer: Answer, to: Letter, keys: list[Key]) -> list[Letter]:
    in_file = len(answer.text) > LONGEST_IN_MESSAGES
    text = Formatted(visit.voice.say("in_file")) if in_file else await _rendered(visit, answer)
    notes = list(answer.notices)
    if not answer.refusal and any(part.incoming.has_unread for part in visit.parts):
        notes.append(visit.voice.say("partly_unsupported"))
    if notes := [*notes, *filter(None, [answer.footer])]:
        text = text.followed_by("\n".join(notes), "italic")
    file = replace(to, replaces=None, text=answer.text, file_name="answer.md")
    return to.saying(text, _rows(keys)) + ([file] if in_file else [])


async def _rendered(visit: Visit, answer: Answer) -> Formatted:
    if is_plain(answer.text):
        return Formatted(answer.text.strip())
    voice = await visit.office.voice_in_turn(visit.voice, answer.trace.id)
    return await off_loop_if_long(lambda text: render(text, voice.redact), answer.text)


def _may_repeat(visit: Visit) -> bool:
    return visit.incoming.kind != "press" or visit.incoming.command not in (*_SETTLING, "escalate")


def _standing_keys(visit: Visit, answer: Answer) -> list[Key]:
    awaits_press = any(button.kind in _PRESSED_ONCE for button in answer.buttons)
    if answer.refusal or not answer.trace.worker or awaits_press or not _may_repeat(visit):
        return []
    return [visit.voice.key(action, f"{action}:{answer.trace.id}") for action in ("retry", "wrong")]


def _rows(keys: list[Key]) -> list[list[Key]]:
    """Two to a row, and an odd one first, alone."""
    odd = len(keys) % 2
    return [keys[:odd]] * odd + [keys[start : start + 2] for start in range(odd, len(keys), 2)]


def _notify(visit: Visit, notification: Notification) -> list[Letter]:
    (undelivered,) = visit.aside.saying(Formatted(visit.voice.say("notification_failed")))
    undelivered = replace(undelivered, replaces=None)
    if not notification.user.isdecimal() or not visit.office.roll.admits(int(notification.user)):
        return [undelivered]
    first, *rest = Letter(int(notification.user)).saying(Formatted(notification.text))
    return [replace(first, otherwise=undelivered), *rest]
