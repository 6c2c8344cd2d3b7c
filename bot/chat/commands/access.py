"""Strangers, groups that are not enabled, and /allow and /deny."""

import re
from typing import Literal

from bot.chat.context import Context
from bot.chat.messages import FIXED_TEXT, Reply
from bot.chat.translator import Verbatim
from bot.chat.users import SHARED_IDS

# A user's or, with a minus, a group's.
ID = re.compile(r"-?[1-9][0-9]{0,15}")


async def refuse_stranger(context: Context) -> list[Reply]:
    """Also asks the admins, once for each stranger and each group."""
    incoming, users = context.incoming, context.users
    if incoming.user in SHARED_IDS:
        return context.decline("anonymous")
    if incoming.kind == "press":
        return context.decline("no_access")
    if users.admits(incoming.user):
        who, kind, name = Verbatim(incoming.chat), "group", incoming.title
    else:
        who, kind = Verbatim(incoming.user), "user"
        name = incoming.name + (f" (@{incoming.username})" if incoming.username else "")
    replies = context.reply(f"closed_to_{kind}", id=who)
    if users.is_new(who):
        for admin in users.admins:
            translator = await context.translator_for(admin)
            row = [translator.button(action, f"{action}:{who}") for action in ("allow", "deny")]
            replies.append(Reply(admin, translator.say(f"{kind}_asks", name=name, id=who), buttons=[row]))
        await users.note_asked(who)
    return replies


async def allow(context: Context) -> list[Reply]:
    return await _decide(context, "allowed")


async def deny(context: Context) -> list[Reply]:
    return await _decide(context, "denied")


async def _decide(context: Context, standing: Literal["allowed", "denied"]) -> list[Reply]:
    incoming, users = context.incoming, context.users
    named = incoming.text.replace(",", " ").split() or ([] if incoming.private_chat else [incoming.chat])
    if not named or not all(map(ID.fullmatch, named)):
        return context.decline("access_usage")
    ids = list(dict.fromkeys(named))
    if any(who in SHARED_IDS for who in ids):
        return context.decline("shared_id")
    if standing == "denied" and any(map(users.is_admin, ids)):
        return context.decline("admin_stays")
    welcomes = []
    for who in ids:
        was_waiting = not users.is_new(who) and not users.admits(who)
        await users.decide(who, standing, by=incoming.user)
        if standing == "allowed" and was_waiting and who != incoming.chat:
            text = context.translator.say("welcome_group" if who.startswith("-") else "welcome")
            welcomes.append(Reply(who, text, trace=FIXED_TEXT))
    if standing == "allowed" and len(ids) == 1 and (await context.store.policy.of(ids[0])).switch == "off":
        rows = [[context.translator.button(f"cloud_{to}", f"cloud:{to} {ids[0]}")] for to in ("ask", "on")]
        return context.rewrite("allowed_cloud_off", rows, id=Verbatim(ids[0])) + welcomes
    return context.rewrite(standing, ids=Verbatim(", ".join(ids))) + welcomes
