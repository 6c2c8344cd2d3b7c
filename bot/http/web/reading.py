"""The endpoints that show a person their own conversations."""

import asyncio
from functools import partial
from typing import Any

from pydantic import BaseModel
from starlette.responses import Response

from bot.chat.commands.table import command_names
from bot.chat.translator import Translator
from bot.http.web.auth import WebRequest
from bot.http.web.front import Waiting
from bot.http.web.markdown import markdown_tree
from bot.http.web.messages import NOTICES, WebMessage
from bot.http.web.responses import JsonEvents, json_response
from bot.http.web.sending import MOST_FILES, MessageId
from config.texts import say
from pipeline.guard.vault import Vault
from pipeline.policy.hand_over import LONGEST_WORDS_TO_HIDE
from pipeline.policy.relay import RelayGate
from pipeline.store.conversations import WEB_THREAD
from pipeline.store.ledger import CLOUD_CALL, Filter
from pipeline.store.policy import ChatPolicy
from pipeline.store.web_messages import MessageRow

_SHOWN_CALLS = 100


class _About(BaseModel):
    message: MessageId


async def show_account(request: WebRequest) -> Response:
    sluice, users = request.front.sluice, request.front.users
    translator = Translator(sluice.relay, request.front.name, request.language)
    commands = command_names(request.front, admin=False)
    commands += command_names(request.front, admin=True) if users.is_admin(request.user) else []
    colleague, limits = await sluice.colleagues.get(request.user), sluice.settings.limits
    return json_response(
        {
            "name": (colleague and colleague.name) or request.user.removeprefix("cli:"),
            "language": users.preference(request.user, "language") or "auto",
            "commands": {name: translator.say(f"command_{name}") for name in commands},
            "limits": {
                "characters": limits.message_characters,
                "fileMegabytes": limits.file_megabytes,
                "files": MOST_FILES,
                "wordsToHide": LONGEST_WORDS_TO_HIDE,
            },
        }
    )


async def follow_events(request: WebRequest) -> Response:
    return JsonEvents(request.front.pages.follow(request.session))


async def show_thread(request: WebRequest) -> Response:
    """The order of its messages, those that changed after the revision `since`, and the list of threads."""
    since = request.http.query_params.get("since", "0")
    if not (since.isascii() and since.isdigit() and len(since) < 16):
        raise request.error(400, "bad_request")
    stored, user, relay = request.store.web_messages, request.user, request.front.sluice.relay
    # Read first, so that a message which is answered meanwhile shows twice for a moment, and not never.
    waiting = request.front.waiting(user)
    order = await stored.revisions(user, request.thread)
    changed = await stored.changed_since(user, request.thread, int(since))
    here = [each for each in waiting if each.incoming.thread == request.thread]
    messages, unanswered = await asyncio.to_thread(
        lambda: ([_message(row) for row in changed], [_unanswered(each, relay) for each in here])
    )
    return json_response(
        {
            "order": order,
            "messages": messages,
            "waiting": unanswered,
            "threads": await _threads(request, waiting),
            "switch": switch_of(request, await request.store.policy.of(request.chat)),
            "language": request.language,
        }
    )


async def erase_thread(request: WebRequest) -> Response:
    await request.front.erase_thread(request.user, request.thread)
    return Response(status_code=204)


async def show_what_left(request: WebRequest) -> Response:
    """From the ledger, so it is what the egress gate let through and not what was meant to leave."""
    _, trace, vault = await _with_turn(request)
    sluice = request.front.sluice
    entries = await request.store.ledger.search(Filter(kind=CLOUD_CALL, trace=trace), _SHOWN_CALLS)

    shown = partial(sluice.relay.redact_sent, vault=vault, language=request.language)

    def calls() -> list[dict[str, Any]]:
        return [
            {
                "worker": entry.worker,
                "at": entry.at,
                "messages": [
                    {"role": each["role"], "content": shown(each["content"])} for each in entry.payload or ()
                ],
            }
            for entry in reversed(entries)
        ]

    why = await sluice.explain.reasons(request.chat, request.user, request.language, trace)
    return json_response({"calls": await asyncio.to_thread(calls), "why": why})


async def fill_in(request: WebRequest) -> Response:
    message, _, vault = await _with_turn(request)
    return json_response(request.front.sluice.relay.fillable(message.text, vault))


def switch_of(request: WebRequest, policy: ChatPolicy) -> dict[str, object]:
    has_cloud = any(
        pool.profile.zone == "cloud" and not pool.profile.skipped
        for pool in request.front.sluice.pools.values()
    )
    position = "stopped" if policy.company_stop else "held" if policy.held_by else policy.switch
    return {
        "position": position if has_cloud or position == "held" else "no_cloud",
        "held": request.user in policy.held_by,
    }


async def _with_turn(request: WebRequest) -> tuple[WebMessage, str, Vault]:
    row = await request.store.web_messages.get(request.user, (await request.body(_About)).message)
    message = WebMessage.loads(row.body) if row else None
    found = await request.store.conversations.find(message.trace) if message and message.trace else None
    if message is None or found is None:
        raise request.error(404, "stale")
    return message, found[1].trace, found[0].vault


async def _threads(request: WebRequest, waiting: list[Waiting]) -> list[dict[str, Any]]:
    listed = {
        each.thread: (each.title, each.last_at)
        for each in await request.store.web_messages.threads(request.user)
    }
    for each in waiting:
        title = listed.get(each.incoming.thread, (None, 0))[0]
        listed[each.incoming.thread] = title, each.entry.received_at
    busy = {each.incoming.thread for each in waiting}

    def untitled(thread: str) -> str:
        name = "notices" if thread == NOTICES else "new_conversation" if thread in busy else "commands"
        return say(request.language, f"web.{name}")

    return [
        {
            "id": thread.removeprefix(WEB_THREAD),
            "title": title if title and thread != NOTICES else untitled(thread),
            "at": at,
            "busy": thread in busy,
        }
        for thread, (title, at) in sorted(listed.items(), key=lambda each: -each[1][1])
    ]


def _message(row: MessageRow) -> dict[str, Any]:
    message = WebMessage.loads(row.body)
    return {
        "id": row.id,
        "revision": row.revision,
        "at": row.at,
        "key": message.key,
        "role": message.role,
        "text": message.text,
        "tree": markdown_tree(message.text) if message.markdown else None,
        "preview": message.preview,
        "notes": message.notes,
        "footer": message.footer,
        "zone": message.zone,
        "buttons": [[button._asdict() for button in buttons] for buttons in message.buttons],
        "fileName": message.file_name,
        "files": [{"name": each.name, "size": each.size} for each in message.documents],
        "isQuestion": row.title is not None,
        "hasTurn": message.trace is not None,
        "fillable": message.fillable,
        "outcome": message.outcome,
    }


def _unanswered(waiting: Waiting, relay: RelayGate) -> dict[str, Any]:
    incoming, trace = waiting.incoming, waiting.entry.trace
    return {
        "trace": trace,
        "at": waiting.entry.received_at,
        "text": relay.without_credentials(incoming.typed, Vault()),
        "files": [{"name": each.name, "size": each.size} for each in incoming.documents],
        "about": incoming.about,
        "hides": incoming.quoted is not None,
        "key": incoming.key,
        "progress": waiting.progress,
    }
