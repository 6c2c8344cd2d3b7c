"""/cloud, /chats and /dashboard."""

import re

from bot.chat.commands.access import ID
from bot.chat.context import Context
from bot.chat.messages import Button, Reply
from bot.chat.translator import Translator, Verbatim
from bot.http.login import issue_link
from pipeline.store.api_keys import KEY_CHAT
from pipeline.store.policy import BUILT_IN_CHATS, SWITCH_WORDS, ChatPolicy

_PAGE_SIZE = 8
_PAGE = re.compile(r"[0-9]{1,5}")
_TITLE_CHARACTERS = 40


async def cloud(context: Context) -> list[Reply]:
    policy, at = context.store.policy, context.entry.received_at
    match context.incoming.text.lower().split():
        case ["stop" | "resume" as word]:
            await policy.set_company_stop(word == "stop", by=context.incoming.user, at=at)
            return context.reply(f"company_{word}")
        case [word, *named] if word in SWITCH_WORDS and len(named) <= 1 and all(map(_is_chat, named)):
            chat = named[0] if named else context.incoming.chat
            await policy.set_switch(chat, SWITCH_WORDS[word], by=context.incoming.user, at=at)
            return context.rewrite(
                "switched", chat=Verbatim(chat), state=_state(context, await policy.of(chat))
            )
    return context.reply("cloud_usage")


async def chats(context: Context) -> list[Reply]:
    """Opens at the first chat that has the words in its name or id."""
    policies, words = await context.store.policy.chats(), context.incoming.text.casefold()
    found = [words in f"{each.chat} {each.title or ''}".casefold() for each in policies]
    if not any(found):
        return context.reply("no_such_chat")
    return context.reply_privately(*_listing(context, policies, found.index(True) // _PAGE_SIZE + 1))


async def turn_page(context: Context) -> list[Reply]:
    if not _PAGE.fullmatch(context.incoming.text):
        return context.decline("reply.stale_button")
    return await _show_page(context, int(context.incoming.text))


async def switch(context: Context) -> list[Reply]:
    """A button names the position that it sets, so a stale one cannot flip a switch the wrong way."""
    match context.incoming.text.split(":"):
        case [word, page, chat] if word in SWITCH_WORDS and _PAGE.fullmatch(page) and _is_chat(chat):
            at = context.entry.received_at
            await context.store.policy.set_switch(chat, SWITCH_WORDS[word], by=context.incoming.user, at=at)
            return await _show_page(context, int(page))
    return context.decline("reply.stale_button")


async def dashboard(context: Context) -> list[Reply]:
    if (http := context.sluice.settings.http) is None:
        return context.reply("dashboard_off")
    link = await issue_link(context.store, context.sluice.settings, by=context.incoming.user)
    return context.reply_privately(
        context.translator.say("dashboard", link=Verbatim(link), minutes=http.link_minutes)
    )


def _is_chat(word: str) -> bool:
    return word in BUILT_IN_CHATS or bool(ID.fullmatch(word) or KEY_CHAT.fullmatch(word))


def _state(context: Context, policy: ChatPolicy) -> str:
    facts = {
        f"state_{policy.switch}": True,
        "state_held": policy.held_by,
        "state_stopped": policy.company_stop,
        "state_no_access": ID.fullmatch(policy.chat) and not context.users.admits(policy.chat),
    }
    return " · ".join(context.translator.say(key) for key, holds in facts.items() if holds)


async def _show_page(context: Context, page: int) -> list[Reply]:
    text, rows = _listing(context, await context.store.policy.chats(), page)
    return context.rewrite("verbatim", rows, text=Verbatim(text))


def _title(translator: Translator, policy: ChatPolicy) -> Verbatim:
    if policy.chat in BUILT_IN_CHATS:
        return Verbatim(translator.say(f"admin.chat_{policy.chat}"))
    # Shortened only after the gate has read it, or the cut could hide a phone number from the gate.
    return Verbatim(" ".join(translator.redact(policy.title or "").split())[:_TITLE_CHARACTERS] or "–")


def _listing(context: Context, policies: list[ChatPolicy], page: int) -> tuple[str, list[list[Button]]]:
    translator = context.translator
    pages = -(-len(policies) // _PAGE_SIZE)
    page = min(max(page, 1), pages)
    first = (page - 1) * _PAGE_SIZE
    lines, rows = [translator.say("chats", page=page, pages=pages)], []
    for number, each in enumerate(policies[first : first + _PAGE_SIZE], first + 1):
        title, state = _title(translator, each), _state(context, each)
        lines.append(
            translator.say("chat_line", number=number, title=title, chat=Verbatim(each.chat), state=state)
        )
        rows.append(
            [
                translator.button(
                    f"switch_{position}",
                    f"switch:{word}:{page}:{each.chat}",
                    number=number,
                    mark="✓ " if position == each.switch else "",
                )
                for word, position in SWITCH_WORDS.items()
            ]
        )
    turns = (("previous", page - 1), ("next", page + 1))
    rows.append([translator.button(label, f"page:{to}") for label, to in turns if 1 <= to <= pages])
    return "\n".join(lines), rows
