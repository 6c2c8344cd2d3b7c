"""Who may use the bot, and what each has chosen. Held in memory, since every message asks.

A person has their Telegram id in every front, so the fronts of one process share one `Users`.
"""

from collections.abc import Callable
from typing import Literal, Self, cast

from bot.chat.messages import Incoming
from config.telegram import TelegramSettings
from config.texts import Language, language_of
from pipeline.sluice import Sluice
from pipeline.store.access import Standing

# Telegram names these as the sender for every anonymous admin, channel and channel post alike.
SHARED_IDS = ("1087968824", "136817688", "777000")


def is_operator(user: str) -> bool:
    """Whoever runs a command on this machine has the database and its key, so counts as an admin."""
    return user.startswith("cli:")


class Admitted:
    """Who has access, by the settings and by what admins have decided."""

    def __init__(self, settings: TelegramSettings) -> None:
        self._admins = set(map(str, settings.admins))
        self._listed = set(map(str, settings.users))

    def includes(self, who: str, standing: Standing | None) -> bool:
        always = who in self._admins or is_operator(who)
        listed = who in self._listed and standing != "denied"
        return who not in SHARED_IDS and (always or listed or standing == "allowed")


class Users:
    def __init__(self, sluice: Sluice) -> None:
        settings = sluice.settings.telegram
        self.admins = [user for user in dict.fromkeys(map(str, settings.admins)) if user not in SHARED_IDS]
        self.on_denied: list[Callable[[str], None]] = []
        """Each is called with the id of a user or group that an admin shuts out."""
        self.on_signed_out: list[Callable[[str], None]] = []
        """Each is called with the id of a user who ends all their web sessions."""
        self.on_forgotten: list[Callable[[str, float], None]] = []
        """Each is called with a chat that was erased, and the time when that was asked for."""
        self._sluice = sluice
        self._admitted = Admitted(settings)
        self._standings: dict[str, Standing] = {}
        self._preferences: dict[tuple[str, str], str] = {}
        self._titles: dict[str, str] = {}
        self._colleagues: dict[str, tuple[str, str | None, Language]] = {}

    @classmethod
    async def load(cls, sluice: Sluice) -> Self:
        users = cls(sluice)
        users._standings = await sluice.store.access.standings()
        users._preferences = await sluice.store.preferences.everyones()
        for colleague in await sluice.colleagues.everyone():
            # Someone taken out of the settings gets no more notifications either.
            if colleague.user.isdecimal() and not users.admits(colleague.user):
                await sluice.colleagues.forget(colleague.user)
        return users

    def is_admin(self, user: str) -> bool:
        return user in self.admins or is_operator(user)

    def admits(self, who: str) -> bool:
        """`who` is a user or a group."""
        return self._admitted.includes(who, self._standings.get(who))

    def admits_sender(self, incoming: Incoming) -> bool:
        """In a group, both the member and the group need access."""
        return self.admits(incoming.user) and (incoming.private_chat or self.admits(incoming.chat))

    def is_new(self, who: str) -> bool:
        """Whether the admins have yet to hear of this user or group."""
        return who not in self._standings

    async def note_asked(self, who: str) -> None:
        await self._sluice.store.access.note_asked(who)
        self._standings.setdefault(who, "asked")

    async def decide(self, who: str, standing: Literal["allowed", "denied"], *, by: str) -> None:
        await self._sluice.store.access.decide(who, standing, by=by)
        self._standings[who] = standing
        if standing == "denied":
            for listener in self.on_denied:
                listener(who)
            self._colleagues.pop(who, None)
            await self._sluice.colleagues.forget(who)

    async def move_chat(self, old: str, new: str) -> None:
        await self._sluice.store.access.move_chat(old, new)
        self._standings = await self._sluice.store.access.standings()

    def preference(self, user: str, name: str) -> str | None:
        return self._preferences.get((user, name)) or None

    async def set_preference(self, user: str, name: str, value: str | None) -> None:
        if value != self.preference(user, name):
            await self._sluice.store.preferences.set(user, name, value or "")
            self._preferences[user, name] = value or ""

    def language(self, incoming: Incoming) -> Language:
        chosen = self.preference(incoming.user, "language")
        return cast(Language, chosen or language_of(incoming.language_tag))

    async def last_language(self, user: str) -> Language:
        """For writing to someone who has not just written."""
        colleague = await self._sluice.colleagues.get(user)
        return colleague.language if colleague else "en"

    async def remember(self, incoming: Incoming) -> None:
        """Stores the names by which admins know a chat, and colleagues a person."""
        if is_operator(incoming.user) or incoming.sent_in:
            return
        title = incoming.name if incoming.private_chat else incoming.title
        if self._titles.get(incoming.chat) != title:
            await self._sluice.store.policy.name_chat(incoming.chat, title)
            self._titles[incoming.chat] = title
        person = (incoming.name, incoming.username, self.language(incoming))
        if self._colleagues.get(incoming.user) != person:
            await self._sluice.colleagues.remember(incoming.user, *person)
            self._colleagues[incoming.user] = person
