import pytest

from pipeline.request import Attachment, Request

# The machine may be busy, and no test here is about time.
PATIENT = {"file_seconds": 240}


class Chat:
    def __init__(self, sluice):
        self.sluice = sluice
        self.events = []

    async def switch(self, position):
        await self.sluice.store.policy.set_switch("1", position, by="admin", at=0)

    async def send(self, text="", files=None, *, chat="1", user="1", **fields):
        fields.setdefault("attachments", tuple(Attachment(*each) for each in (files or {}).items()))
        self.events = [
            each async for each in self.sluice.responder.handle(Request(chat, user, text, **fields))
        ]
        return self.events[-1]

    async def press(self, answer, kind):
        return await self.send(press=next(button for button in answer.buttons if button.kind == kind))


@pytest.fixture
def open_chat(start):
    async def open_one(limits=None, **changes):
        return Chat(await start(limits=PATIENT | (limits or {}), **changes))

    return open_one


@pytest.fixture
async def chat(open_chat):
    return await open_chat()
