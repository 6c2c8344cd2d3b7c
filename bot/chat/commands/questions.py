"""Questions, and the presses that stand for one: from the message to the pipeline's answer as replies."""

import re
from contextlib import aclosing
from dataclasses import replace
from typing import cast, get_args

from bot.chat.context import Context, ShowProgress
from bot.chat.messages import FIXED_TEXT, NO_TURN, Button, ButtonRows, Reply
from bot.chat.previews import LAST_GROUP_PREVIEW, PREVIEW_BUTTONS
from bot.chat.retry import unless_stopped
from pipeline import request as pipeline
from pipeline.events import Answer, Notification, Partial
from pipeline.policy.judging import text_of
from pipeline.request import ButtonKind, Mode, Quote, Refusal, Request
from pipeline.store.conversations import WEB_THREAD

PIPELINE_BUTTONS: tuple[str, ...] = get_args(ButtonKind)
_NEED_A_QUESTION = ("ask", "team", "compare")
_CONFIRMATIONS = ("confirm", "cancel")
_DECISIONS = (*_CONFIRMATIONS, *PREVIEW_BUTTONS, "proceed")
_HALF_ROW = 16
_REFERENCE = re.compile(r"[\w-]{1,32}", re.ASCII)


async def ask(context: Context, replaces: str | None = None) -> list[Reply]:
    incoming = context.incoming
    if incoming.unsupported:
        return context.reply("unsupported")
    mode = cast(Mode, incoming.command if incoming.command in get_args(Mode) else "auto")
    quote = await _quote(context)
    # A tap in Telegram's menu sends the command at once, with nothing after it.
    if incoming.command in _NEED_A_QUESTION and not (incoming.text or quote or incoming.documents):
        return context.reply_fixed(context.translator.say("question_missing", command=incoming.command))
    if incoming.asks_again:
        replaces = next(reversed(await _turns_of(context, incoming.continues)), None)
    if context.entries[1:] or incoming.continues:
        await _forbid_edit(context)
    found = await context.store.conversations.find(quote.trace) if quote and quote.trace else None
    if found and found[1].offer and quote and not quote.by_user:
        # A long preview is a file. Replying to it names words to hide, and does not ask about the file.
        incoming.documents = incoming.own_documents
    request = replace(_request(context), text=incoming.text, quote=quote, mode=mode)
    return await _respond(context, replace(request, replaces=replaces, unfinished=incoming.unfinished))


async def edit(context: Context) -> list[Reply]:
    """Asks the message again. The pipeline checks that it is the asker's last."""
    incoming = context.incoming
    turns = await _turns_of(context, incoming.message)
    is_part = context.users.preference(incoming.user, f"no_edit:{incoming.chat}") in turns
    if is_part or not turns or not (incoming.text or incoming.documents):
        return context.reply("reply.not_last_message")
    return await ask(context, replaces=turns[-1])


async def press(context: Context) -> list[Reply]:
    """The pipeline checks that the button is real, and the presser's own."""
    if not _REFERENCE.fullmatch(context.incoming.text):
        return context.reply("reply.stale_button")
    found = await context.store.conversations.find(context.incoming.text)
    if found and found[0].thread.startswith(WEB_THREAD) and not context.front.stays_in_house:
        return context.reply("reply.stale_button")
    button = pipeline.Button(cast(ButtonKind, context.incoming.command), context.incoming.text)
    return await _respond(context, replace(_request(context), press=button))


async def check(context: Context) -> list[Reply]:
    incoming = context.incoming
    quote, translator = await _quote(context), context.translator
    try:
        attachments = await context.front.fetch(context)
        files = [await context.sluice.files.read(each) for each in attachments]
    except Refusal as refusal:
        return [replace(context.here, text=translator.say(refusal.reason, **refusal.values), markdown=True)]
    if not (
        text := "\n\n".join(filter(None, [quote.text if quote else "", *map(text_of, files), incoming.text]))
    ):
        return context.reply("check_usage")
    shown = await context.sluice.explain.check(incoming.chat, text, translator.language, files)
    notes = [translator.say("checked_as_rest")] if incoming.continues else []
    return context.with_note_to_group([replace(context.privately, text=shown, notes=notes)])


async def stop(context: Context) -> list[Reply]:
    """/stop ends all that its sender has waiting here; the button ends one answer."""
    incoming = context.incoming
    own = [
        entry
        for entry in context.queues.from_same_sender(incoming)
        if entry.received_at < context.entry.received_at
        and (incoming.kind != "press" or entry.trace == incoming.text)
    ]
    for entry in own:
        entry.stop.set()
    return [] if own else context.decline("nothing_to_stop")


async def _turns_of(context: Context, message: int) -> list[str]:
    """The trace of a message's turn, then of each turn that asked it again."""
    traces, trace = [], await context.store.message_turns.trace_of(context.incoming.chat, message)
    while trace and (found := await context.store.conversations.find(trace)):
        traces.append(trace)
        # After a crash, the last of them may be this very request.
        trace = found[1].replaced_by if found[1].replaced_by != context.entry.trace else None
    return traces


async def _forbid_edit(context: Context) -> None:
    """For a message that is only part of its turn. Asked again alone, it would be judged without the rest."""
    incoming = context.incoming
    if not context.front.edits_only_questions:
        await context.users.set_preference(incoming.user, f"no_edit:{incoming.chat}", context.entry.trace)


def _request(context: Context) -> Request:
    incoming = context.incoming
    worker = context.users.preference(incoming.user, "model")
    return Request(
        incoming.chat,
        incoming.user,
        thread=incoming.thread,
        language=context.translator.language,
        private_chat=incoming.private_chat,
        worker=worker if worker in context.sluice.pools else None,
        trace=context.entry.trace,
        received_at=context.entry.received_at,
    )


async def _quote(context: Context) -> Quote | None:
    """What was replied to and what was forwarded, with the turn whose level they hand on."""
    incoming, turns = context.incoming, context.store.message_turns
    if incoming.preview:
        return Quote("…", incoming.preview)
    texts, trace = [], None
    if quoted := incoming.quoted:
        trace = await turns.trace_of(incoming.chat, quoted.message)
        if trace == FIXED_TEXT:
            trace = None
        else:
            trace = trace or (NO_TURN if quoted.was_a_turn else None)
            # With no text, a quote would not hand on the level of its turn's context.
            texts.append(quoted.text or "…")
    if incoming.continues and not incoming.asks_again:
        # A part that came late is as private as the part before it. One quote cannot name two turns.
        trace = (not quoted and await turns.trace_of(incoming.chat, incoming.continues)) or NO_TURN
    texts += filter(None, [incoming.forwarded_text])
    if incoming.forwards_answer:
        trace = NO_TURN
    return Quote("\n\n".join(texts), trace, bool(quoted and quoted.by_user)) if texts or trace else None


async def _respond(context: Context, request: Request) -> list[Reply]:
    """Runs the request until it is answered or stopped."""
    if context.entry.stop.is_set():
        return context.reply("stopped")
    so_far = ""

    async def follow(show: ShowProgress) -> Answer:
        nonlocal so_far
        whole = replace(request, attachments=await context.front.fetch(context))
        async with aclosing(context.sluice.responder.handle(whole)) as events:
            while not isinstance(event := await anext(events), Answer):
                so_far = event.text if isinstance(event, Partial) else ""
                show(event)
        return event

    async with context.front.showing_progress(context) as show:
        work = await unless_stopped(follow(show), context.entry.stop)
    if work is None:
        return await _stopped_replies(context, so_far)
    try:
        answer = work.result()
    except Refusal as refusal:
        return context.reply(refusal.reason, (), **refusal.values)
    if answer.preview:
        await _note_preview(context, request)
    return _answer_replies(context, answer)


async def _note_preview(context: Context, request: Request) -> None:
    incoming = context.incoming
    if not incoming.private_chat:
        await context.users.set_preference(incoming.user, LAST_GROUP_PREVIEW, request.trace)
    if incoming.kind == "message" and not request.replaces and request.mode == "auto":
        turns = context.store.conversations.newest_first(request.chat, request.thread, request.user)
        last_two = [await anext(turns, None) for _ in range(2)]
        if any(turn and turn.replaced_by == request.trace for turn in last_two):
            # The message named words to hide, so this preview takes the place of another.
            context.spent_message = incoming.quoted.message if incoming.quoted else None
            await _forbid_edit(context)


async def _stopped_replies(context: Context, so_far: str) -> list[Reply]:
    trace, translator = context.entry.trace, context.translator
    repeatable = _may_repeat(context) and await context.store.conversations.find(trace)
    buttons = [[translator.button("retry", f"retry:{trace}")]] if repeatable else []
    notes = [translator.say("stopped")]
    return [replace(context.here, text=so_far, markdown=True, notes=notes, buttons=buttons, trace=trace)]


def _answer_replies(context: Context, answer: Answer) -> list[Reply]:
    incoming = context.incoming
    # A refusal of what was sent privately may repeat its words.
    is_private = answer.private or bool(answer.refusal and incoming.sent_in)
    leaves_group = is_private and not incoming.private_chat
    to = replace(context.privately if leaves_group else context.here, trace=answer.trace.id)
    buttons = _buttons(context, answer)
    # A turn is asked again in the chat that it was asked in, so those buttons stay in the group.
    for_group = [
        each
        for each in buttons
        if leaves_group and not each.data.startswith((*_CONFIRMATIONS, *PREVIEW_BUTTONS))
    ]
    notes: list[str] = list(answer.notices)
    if incoming.partly_unsupported and not answer.refusal:
        notes.append(context.translator.say("partly_unsupported"))
    notes += filter(None, [answer.footer])
    rows = _in_rows([each for each in buttons if each not in for_group])
    replies = [
        replace(to, text=answer.text, markdown=True, preview=answer.preview or "", notes=notes, buttons=rows)
    ]
    replies += [replace(to, replaces=None, text=file.text, file_name=file.name) for file in answer.files]
    if leaves_group:
        replies = context.with_note_to_group(replies, _in_rows(for_group))
    if incoming.kind == "press" and incoming.command in _DECISIONS and not answer.refusal:
        context.spent_message = incoming.message
    return replies + [_notification(context, each) for each in answer.notifications]


def _may_repeat(context: Context) -> bool:
    return context.incoming.kind != "press" or context.incoming.command not in _CONFIRMATIONS


def _buttons(context: Context, answer: Answer) -> list[Button]:
    """Those that the pipeline offers and, under a model's finished answer, Retry and Wrong level?"""
    actions: list[tuple[str, str]] = [(each.kind, each.ref) for each in answer.buttons]
    awaits_press = any(action in _DECISIONS for action, _ in actions)
    if answer.trace.worker and not answer.refusal and not awaits_press and _may_repeat(context):
        actions += [("retry", answer.trace.id), ("wrong", answer.trace.id)]
    return [context.translator.button(action, f"{action}:{argument}") for action, argument in actions]


def _in_rows(buttons: list[Button]) -> ButtonRows:
    """Two to a row. A long label, which a phone would cut short, has a row to itself."""
    rows: list[list[Button]] = []
    for button in buttons:
        if (
            rows
            and len(rows[-1]) == 1
            and all(len(b.label.encode()) <= _HALF_ROW for b in (*rows[-1], button))
        ):
            rows[-1].append(button)
        else:
            rows.append([button])
    return rows


def _notification(context: Context, notification: Notification) -> Reply:
    failed = replace(context.privately, text=context.translator.say("notification_failed"), replaces=None)
    admitted = context.users.admits(notification.user)
    return Reply(notification.user, notification.text, otherwise=failed) if admitted else failed
