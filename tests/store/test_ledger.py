import time

import pytest

from pipeline.store.ledger import Filter
from pipeline.store.verify import verify_ledger
from tests.pipeline.chat import Chat


@pytest.fixture
async def store(start):
    """Rows 1 to 3 are cloud calls, and row 4 is a change."""
    sluice = await start()
    for number in range(3):
        await Chat(sluice, str(number)).ask(f'Topic "{number}" 測試')
    await sluice.store.policy.set_switch("0", "off", by="7")
    return sluice.store


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        ("UPDATE ledger SET user = 'x' WHERE id = 2", "row 2 was edited"),
        ("UPDATE ledger SET at = at + 1 WHERE id = 4", "row 4 was edited"),
        ("DELETE FROM ledger WHERE id = 1", "row 1 was removed"),
        ("DELETE FROM ledger WHERE id = 4", "removed"),
        ("DELETE FROM ledger", "removed"),
        ("DELETE FROM payloads WHERE id = 2", "payload of row 2 was removed"),
        (
            "UPDATE payloads SET body = (SELECT body FROM payloads WHERE id = 1) WHERE id = 3",
            "row 3 was edited",
        ),
    ],
)
async def test_tampering_shows_and_later_rows_do_not_hide_it(store, tampering, problem):
    await store.database.execute(tampering)
    assert problem in (await verify_ledger(store.database)).problem
    await store.ledger.record_change("later", by="7")
    assert problem in (await verify_ledger(store.database)).problem


async def test_the_chain_holds_after_forget_and_expiry(store):
    await store.erasure.forget("1", by="7")
    assert (await verify_ledger(store.database)).problem is None
    await store.erasure.expire(time.time() + 31 * 86_400)
    result = await verify_ledger(store.database)
    assert (result.rows, result.problem) == (6, None)


@pytest.mark.parametrize("others", [0, 100])
async def test_a_filter_by_people_gives_each_row_once_whether_they_acted_or_were_acted_on(store, others):
    wanted = Filter(people=["0", "7", "2", *(f"9{number}" for number in range(others))])
    assert [entry.id for entry in await store.ledger.search(wanted)] == [4, 3, 1]
    assert await store.ledger.count(wanted) == 3


async def test_changes_name_who_made_them(store):
    (change,) = await store.ledger.search(Filter(kind="policy"))
    assert (change.user, change.detail) == ("7", {"change": "cloud", "to": "off"})
