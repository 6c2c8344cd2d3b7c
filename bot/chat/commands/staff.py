"""The commands that everyone has, other than questions."""

from dataclasses import replace

from bot.chat.context import Context
from bot.chat.messages import Button, Reply
from bot.chat.translator import Verbatim
from bot.http.login import issue_web_link
from config.texts import LANGUAGES
from pipeline.guard.verdict import Level

_AUTOMATIC = "auto"
_BUTTON_DATA_BYTES = 64


async def start(context: Context) -> list[Reply]:
    paragraphs = [context.translator.say("start", days=context.sluice.settings.retention_days)]
    if context.is_admin and context.incoming.private_chat:
        paragraphs.append(context.translator.say("start_admin"))
    return context.reply_fixed(*paragraphs)


async def new(context: Context) -> list[Reply]:
    await context.store.conversations.end(context.incoming.chat, context.incoming.thread)
    return context.reply_fixed(context.translator.say("new"))


async def forget(context: Context) -> list[Reply]:
    # Replies that are still in the outbox are erased too, so they first get a chance to arrive.
    await context.front.flush(context.incoming.chat)
    await context.store.erasure.forget(context.incoming.chat, by=context.incoming.user)
    for listener in context.users.on_forgotten:
        listener(context.incoming.chat, context.entry.received_at)
    return context.reply("forgotten")


async def web(context: Context) -> list[Reply]:
    user, settings = context.incoming.user, context.sluice.settings
    if context.incoming.text.lower() == "off":
        await context.store.web_sessions.close_all(user)
        for listener in context.users.on_signed_out:
            listener(user)
        return context.reply("web_signed_out")
    if settings.http is None:
        return context.reply("web_off")
    link = Verbatim(await issue_web_link(context.store, settings, user))
    return context.reply_privately(
        context.translator.say("web", link=link, minutes=settings.http.link_minutes)
    )


async def local(context: Context) -> list[Reply]:
    chat, user, word = context.incoming.chat, context.incoming.user, context.incoming.text.lower()
    policy = context.store.policy
    if word != "off":
        # Whatever else follows the command, its sender wants the chat kept local.
        await policy.hold_local(chat, user)
        return context.reply("local_on" if word in ("", "on") else "local_on_without_question")
    await policy.release_local(chat, user, at=context.entry.received_at)
    return context.reply("local_held_by_others" if (await policy.of(chat)).held_by else "local_off")


async def status(context: Context) -> list[Reply]:
    chat, user = Verbatim(context.incoming.chat), Verbatim(context.incoming.user)
    text = await context.sluice.explain.status(chat, context.incoming.thread, context.translator.language)
    return context.reply("status", status=Verbatim(text), chat=chat, user=user)


async def why(context: Context) -> list[Reply]:
    """About the answer that it replies to, or else the last one."""
    incoming, quoted = context.incoming, context.incoming.quoted
    trace = await context.store.message_turns.trace_of(incoming.chat, quoted.message) if quoted else None
    explain, language = context.sluice.explain, context.translator.language
    return context.reply_privately(
        await explain.why(incoming.chat, incoming.thread, incoming.user, language, trace)
    )


async def usage(context: Context) -> list[Reply]:
    incoming, language = context.incoming, context.translator.language
    company = context.is_admin and incoming.private_chat
    text = await context.sluice.explain.usage(incoming.chat, incoming.user, language, company=company)
    return [replace(context.here, text=text)]


async def language(context: Context) -> list[Reply]:
    incoming, choices = context.incoming, {each.lower(): each for each in (*LANGUAGES, _AUTOMATIC)}
    if (choice := choices.get(incoming.text.lower().replace("_", "-"))) is None:
        rows = [
            [context.translator.button(f"language_{each}", f"language:{each}")] for each in choices.values()
        ]
        return context.reply("language_choose", rows)
    await context.users.set_preference(incoming.user, "language", None if choice == _AUTOMATIC else choice)
    await context.users.remember(incoming)
    return context.rewrite("language_set")


async def model(context: Context) -> list[Reply]:
    user, name, translator = context.incoming.user, context.incoming.text, context.translator
    usable = await _usable_workers(context)
    if name in (*usable, _AUTOMATIC):
        choice = None if name == _AUTOMATIC else name
        await context.users.set_preference(user, "model", choice)
        return context.rewrite("model_set", name=choice) if choice else context.rewrite("model_automatic")
    buttons = [_worker_button(context, each) for each in usable]
    rows = [[each] for each in buttons if len(each.data.encode()) <= _BUTTON_DATA_BYTES]
    rows.append([translator.button("automatic", f"model:{_AUTOMATIC}")])
    current = context.users.preference(user, "model") or translator.say("button_automatic")
    return context.reply("model_unknown" if name else "model_choose", rows, current=current)


async def timezone(context: Context) -> list[Reply]:
    colleagues, chat = context.sluice.colleagues, context.incoming.chat
    if name := context.incoming.text:
        try:
            await colleagues.set_timezone(chat, name)
        except ValueError:
            return context.reply("timezone_unknown")
    zone = await colleagues.timezone(chat)
    return context.reply("timezone", zone=zone) if zone else context.reply("timezone_default")


async def _usable_workers(context: Context) -> list[str]:
    closed = (await context.store.policy.of(context.incoming.chat)).closed_to(Level.C)
    profiles = {name: pool.profile for name, pool in context.sluice.pools.items()}
    return [
        name for name, each in profiles.items() if not each.skipped and (each.zone == "local" or not closed)
    ]


def _worker_button(context: Context, name: str) -> Button:
    zone = context.translator.say(f"reply.{context.sluice.pools[name].profile.zone}")
    return context.translator.button("worker", f"model:{name}", name=name, zone=zone)
