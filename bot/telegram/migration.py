"""A group that becomes a supergroup gets a new id, and keeps all that it had."""

from bot.telegram.incoming import Incoming
from bot.telegram.lanes import Entry
from bot.telegram.letters import Letter
from bot.telegram.visit import Office, Visit


async def follow_migration(visit: Visit) -> list[Letter]:
    await move_chat(visit.office, visit.incoming.chat, visit.incoming.new_chat)
    return []


async def move_chat(office: Office, old: int, new: int) -> None:
    """The caller holds `lanes.halt`. Access moves last, so that a crash half-way leaves the group closed."""
    store, colleagues = office.sluice.store, office.sluice.colleagues
    # Work under the old id would find no switch and no /local there.
    await office.lanes.withdraw(old)
    await store.inbox.move_chat(str(old), str(new))
    await store.policy.move_chat(str(old), str(new))
    if zone := await colleagues.timezone(str(old)):
        await colleagues.set_timezone(str(new), zone)
    await office.roll.move_chat(old, new)
    queued = {entry.trace for entry in office.lanes.entries()}
    for row in await store.inbox.waiting():
        before = Incoming.loads(row.body) if row.body else None
        if before and before.chat == old and before.kind != "migration" and row.trace not in queued:
            office.lanes.add(Entry.resumed(row))
