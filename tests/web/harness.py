"""The web chat and Telegram in one Sluice, and a person who uses the web chat as its page does."""

import asyncio
import json
import re
import uuid
from contextlib import AsyncExitStack

import httpx

from bot.chat.users import Users
from bot.http.front import serve_http
from bot.http.login import issue_web_link
from bot.telegram.front import run_telegram
from tests.telegram.harness import Bot

COMPLAINT = "Marlowe at Acme Pumps wants $4,200 back for the Taichung job. Call 0912-345-678."


async def events_of(response: httpx.Response):
    async for line in response.aiter_lines():
        if line:
            yield json.loads(line.removeprefix("data: "))


class Person:
    def __init__(self, web: httpx.AsyncClient) -> None:
        self.web = web
        self.thread = uuid.uuid4().hex

    @classmethod
    async def sign_in(cls, web: httpx.AsyncClient, link: str) -> "Person":
        page = await web.post("/chat/login", data=dict(httpx.URL(link).params), follow_redirects=True)
        web.headers["X-CSRF-Token"] = re.search(r'name="csrf" content="(\w+)"', page.text)[1]
        return cls(web)

    def path(self, action: str = "") -> str:
        return f"/chat/api/threads/{self.thread}/{action}".rstrip("/")

    async def post(self, action: str, **body) -> httpx.Response:
        return await self.web.post(self.path(action), json={"key": uuid.uuid4().hex} | body)

    async def read(self) -> dict:
        return (await self.web.get(self.path())).raise_for_status().json()

    async def until(self, condition) -> dict:
        async with asyncio.timeout(60):
            while not condition(shown := await self.read()):
                await asyncio.sleep(0.02)
        return shown

    async def settled(self) -> list[dict]:
        return (await self.until(lambda shown: not shown["waiting"]))["messages"]

    async def do(self, action: str, **body) -> dict:
        """Returns the conversation's last message, once nothing waits."""
        (await self.post(action, **body)).raise_for_status()
        return (await self.settled())[-1]

    async def ask(self, text: str, **body) -> dict:
        return await self.do("messages", text=text, **body)

    async def press(self, message: dict, label: str) -> dict:
        (data,) = [each["data"] for row in message["buttons"] for each in row if each["label"] == label]
        return await self.do("press", message=message["id"], data=data)

    async def upload(self, name: str, content: bytes) -> dict:
        response = await self.web.post(self.path("files"), content=content)
        return response.raise_for_status().json() | {"name": name}

    async def about(self, endpoint: str, message: dict) -> httpx.Response:
        return await self.web.post(f"/chat/api/{endpoint}", json={"message": message["id"]})

    async def check(self, text: str, **body) -> dict:
        """The last forecast, with its marks as the words that they cover."""
        async with self.web.stream("POST", self.path("check"), json={"text": text} | body) as response:
            *_, last = [each async for each in events_of(response)]
        return last | {"marks": {text[start:end]: kind for start, end, kind in last["marks"]}}


class Site(AsyncExitStack):
    def __init__(self, sluice, telegram) -> None:
        super().__init__()
        self.sluice, self.store = sluice, sluice.store
        self.url = sluice.settings.http.root_url
        self.bot = Bot(sluice, telegram)
        self.push_async_callback(self.stop)

    async def start(self) -> None:
        users, ready = await Users.load(self.sluice), asyncio.Event()
        self._fronts = [
            asyncio.create_task(serve_http(self.sluice, users, on_ready=ready.set)),
            asyncio.create_task(
                run_telegram(self.sluice, self.bot.telegram.token, on_alive=lambda: None, users=users)
            ),
        ]
        await asyncio.wait_for(ready.wait(), 60)

    async def stop(self) -> None:
        for front in self._fronts:
            front.cancel()
        for outcome in await asyncio.gather(*self._fronts, return_exceptions=True):
            assert isinstance(outcome, asyncio.CancelledError), outcome

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    def visitor(self) -> httpx.AsyncClient:
        web = httpx.AsyncClient(base_url=self.url, trust_env=False, timeout=60, verify=False)
        self.push_async_callback(web.aclose)
        return web

    async def link(self, user) -> str:
        return await issue_web_link(self.store, self.sluice.settings, str(user))

    async def person(self, user) -> Person:
        return await Person.sign_in(self.visitor(), await self.link(user))

    async def switch(self, user, position: str) -> None:
        await self.store.policy.set_switch(str(user), position, by="test")

    @property
    def through_telegram(self) -> str:
        return json.dumps([call.params for call in self.bot.telegram.calls], ensure_ascii=False)
