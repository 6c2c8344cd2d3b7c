from contextlib import AsyncExitStack

import pytest

from pipeline.workers.embedded.server import free_address
from tests.fakes.telegram import FakeTelegram
from tests.telegram.harness import ANNA, QUICK
from tests.web.harness import Site


@pytest.fixture
def telegram():
    with FakeTelegram() as server:
        yield server


@pytest.fixture
async def open_site(start, telegram):
    """Keywords are settings."""
    async with AsyncExitStack() as stack:

        async def open_one(http=None, **changes):
            table = QUICK | {"api_url": telegram.url, "edit_seconds": 600}
            sluice = await start(telegram=table, http={"listen": free_address()} | (http or {}), **changes)
            site = await stack.enter_async_context(Site(sluice, telegram))
            await site.start()
            return site

        yield open_one


@pytest.fixture
async def site(open_site):
    return await open_site()


@pytest.fixture
async def anna(site):
    """Her switch is at `ask`."""
    await site.switch(ANNA, "ask")
    return await site.person(ANNA)
