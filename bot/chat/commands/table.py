"""Every command and button, with its handler.

To add a command:
1. Write its handler, `async def name(context: Context) -> list[Reply]`, in a module beside this one.
2. List it in COMMANDS.
3. Describe it as `[command_NAME]` in config/locales/chat.toml.
It then works in every front, and shows in /help and in Telegram's menu.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

from bot.chat.commands import access, questions, reports, staff, switches
from bot.chat.context import Context, Front, Handler
from bot.chat.messages import Incoming, Reply

# A Chinese keyboard types full-width signs, and a /local that is not understood would send text out.
_COMMAND = re.compile(
    r"(?u:[\s\u200b\ufeff])*[/／](?P<name>[A-Za-zＡ-Ｚａ-ｚ][\wＡ-Ｚａ-ｚ]{0,31}+)(?:@(?P<bot>\w+))?"
    r"(?:[.,:!?]?(?:\s+|$)|(?=[^\x00-\x7f]))",
    re.ASCII,
)


class TypedCommand(NamedTuple):
    name: str = ""
    bot: str = ""
    """To which it is addressed, as in /help@SomeBot."""
    end: int = 0
    """Where the text after it begins."""


def command_in(text: str) -> TypedCommand:
    """Its name is empty if the text begins with none."""
    if not (match := _COMMAND.match(text)):
        return TypedCommand()
    return TypedCommand(normalize("NFKC", match["name"]).lower(), (match["bot"] or "").lower(), match.end())


@dataclass(frozen=True)
class Route:
    handler: Handler
    admin: bool = False
    urgent: bool = False
    """Handled as it arrives, ahead of every queue. It may wait for nothing but the database."""


async def _help(context: Context) -> list[Reply]:
    def listing(*, admin: bool) -> list[str]:
        names = command_names(context.front, admin=admin)
        return [f"/{name} – {say(f'command_{name}')}" for name in names]

    say = context.translator.say
    for_admins = ["\n".join([say("help_admin"), *listing(admin=True)])] if context.is_admin else []
    return context.reply_fixed(say("help"), "\n".join(listing(admin=False)), *for_admins)


# In the order of /help.
COMMANDS = {
    "ask": Route(questions.ask),
    "new": Route(staff.new),
    "stop": Route(questions.stop, urgent=True),
    "local": Route(staff.local, urgent=True),
    "why": Route(staff.why),
    "check": Route(questions.check),
    "status": Route(staff.status),
    "web": Route(staff.web),
    "model": Route(staff.model),
    "team": Route(questions.ask),
    "compare": Route(questions.ask),
    "do": Route(questions.ask),
    "escalate": Route(questions.ask),
    "usage": Route(staff.usage),
    "language": Route(staff.language),
    "timezone": Route(staff.timezone),
    "forget": Route(staff.forget),
    "help": Route(_help),
    "start": Route(staff.start),
    "cloud": Route(switches.cloud, admin=True, urgent=True),
    "chats": Route(switches.chats, admin=True),
    "allow": Route(access.allow, admin=True, urgent=True),
    "deny": Route(access.deny, admin=True, urgent=True),
    "glossary": Route(reports.glossary, admin=True),
    "reports": Route(reports.reports, admin=True),
    "dashboard": Route(switches.dashboard, admin=True),
}
# By the action in a button's data. A press can be stale or forged, so each handler checks the argument.
BUTTONS = {
    **{name: COMMANDS[name] for name in ("stop", "language", "model", "cloud", "allow", "deny")},
    **dict.fromkeys(questions.PIPELINE_BUTTONS, Route(questions.press)),
    "wrong": Route(reports.wrong, urgent=True),
    "report": Route(reports.report),
    "settle": Route(reports.settle, admin=True),
    "page": Route(switches.turn_page, admin=True),
    "switch": Route(switches.switch, admin=True, urgent=True),
}


def command_names(front: Front, *, admin: bool) -> list[str]:
    """The commands to list: the admins' own, or everyone's."""
    return [
        name
        for name, route in COMMANDS.items()
        if route.admin == admin and name not in front.omitted_commands
    ]


def is_question(command: str) -> bool:
    """Whether the text that comes with this command, or with none, goes to a model."""
    return COMMANDS.get(command or "ask") == COMMANDS["ask"]


def route_of(incoming: Incoming, front: Front) -> Route:
    command = "" if incoming.command in front.omitted_commands else incoming.command or "ask"
    match incoming.kind:
        case "message":
            return COMMANDS.get(command) or _declining("unknown_command")
        case "edit":
            asks = is_question(incoming.command)
            return Route(questions.edit) if asks else _declining("reply.not_last_message")
        case "press":
            return BUTTONS.get(command) or _declining("reply.stale_button")
    return _declining(incoming.kind, urgent=incoming.kind == "too_fast")


def _declining(key: str, *, urgent: bool = False) -> Route:
    async def decline(context: Context) -> list[Reply]:
        return context.decline(key)

    return Route(decline, urgent=urgent)
