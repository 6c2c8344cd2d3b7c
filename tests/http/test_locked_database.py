"""Another process holds the database's write lock."""

import asyncio
import math
import sqlite3
from contextlib import closing

import pytest

from tests.http.running import until
from tests.pipeline.chat import Chat


@pytest.fixture
async def front(serve):
    """The router expects the cloud to meet any time limit."""
    return await serve(workers={"vendor": {"tokens_per_second": 100_000}})


@pytest.fixture
def other(front):
    with closing(sqlite3.connect(front.sluice.store.database.file, check_same_thread=False)) as connection:
        yield connection


def lock_at_the_first_call(cloud, other):
    def reply(_):
        if len(cloud.requests) == 1:
            other.execute("BEGIN IMMEDIATE")
        return "cloud answer"

    cloud.reply = reply


async def test_only_the_requests_own_limit_is_waited_for(front, cloud, other):
    front.sluice.store.database.lock_wait_seconds = math.inf
    other.execute("BEGIN IMMEDIATE")
    patient = asyncio.create_task(front.query("Explain UDP"))
    hurried = await asyncio.gather(*(front.query("Explain TCP", max_latency_ms=2000) for _ in range(5)))
    # On a stalled machine the cloud's turn may end first, and the local worker answer.
    assert all(each.status_code in (503, 504) or each.json()["answer"] == "local answer" for each in hurried)
    assert not cloud.requests
    other.rollback()
    assert (await patient).status_code == 200


async def test_a_paid_answer_is_given_under_the_lock_and_recorded_after_it(front, cloud, other):
    lock_at_the_first_call(cloud, other)
    response = await front.query("Explain TCP")
    assert (response.status_code, len(cloud.requests)) == (200, 1)
    other.rollback()
    await until(
        lambda: other.execute("SELECT id FROM traces").fetchall() == [(response.json()["meta"]["trace_id"],)]
    )
    assert {each.calls for each in await front.sluice.store.budget.usage("http", "http")} == {1}


async def test_a_request_that_has_paid_for_one_call_waits_to_make_the_next(front, cloud, other):
    front.sluice.store.database.lock_wait_seconds = 0
    lock_at_the_first_call(cloud, other)
    asking = asyncio.create_task(Chat(front.sluice).ask("Review this plan for a cache", mode="team"))
    await until(lambda: other.in_transaction)
    await asyncio.wait([asking], timeout=0.5)
    other.rollback()
    steps = (await asking).trace.steps
    assert {step.outcome for step in steps} == {"ok"}
    assert len(cloud.requests) == sum(step.zone == "cloud" for step in steps) > 1
