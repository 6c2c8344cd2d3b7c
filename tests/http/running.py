"""Starts fronts, and talks to them as a program or a signed-in admin would."""

import asyncio
import html
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass

import httpx

from bot.chat.users import Users
from bot.http.front import serve_http
from bot.http.login import issue_link
from pipeline.request import Request
from pipeline.sluice import Sluice
from pipeline.workers.embedded.server import free_address

KEY = "key-for-the-tests"
ADMIN = "1001"


def words(response: httpx.Response) -> str:
    """A page's text."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def field(response: httpx.Response, name: str) -> str:
    """The first value that a page's forms give this field."""
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])


async def until(condition) -> None:
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@dataclass
class Admin:
    web: httpx.AsyncClient
    csrf: str

    async def read(self, path: str = "", **query) -> str:
        response = await self.web.get(f"/admin{path}", params=query)
        assert response.status_code == 200
        return words(response)

    async def post(self, path: str, files=None, **fields) -> httpx.Response:
        return await self.web.post(f"/admin{path}", data={"csrf": self.csrf} | fields, files=files)

    async def confirm(self, asked: httpx.Response) -> httpx.Response:
        """Accepts the losses that a page lists."""
        return await self.post("/glossary/confirm", edit=field(asked, "edit"))


@dataclass
class Front:
    sluice: Sluice
    url: str
    serving: asyncio.Task
    stack: AsyncExitStack

    def __post_init__(self) -> None:
        self.api = self.visitor(Authorization=f"Bearer {KEY}")

    def visitor(self, **headers) -> httpx.AsyncClient:
        web = httpx.AsyncClient(
            base_url=self.url,
            headers=headers,
            follow_redirects=True,
            trust_env=False,
            timeout=60,
            verify=False,
        )
        self.stack.push_async_callback(web.aclose)
        return web

    async def query(self, question: str, **meta) -> httpx.Response:
        task = {"type": "query", "input": {"question": question}, "meta": meta}
        return await self.api.post("/v1/ai/execute", json=task)

    async def say(self, text: str, chat: str = "42", user: str = "42"):
        """A message from another front."""
        return await self.sluice.responder.answer(Request(chat, user, text))

    async def link(self) -> str:
        return await issue_link(self.sluice.store, self.sluice.settings, by=ADMIN)

    async def token(self) -> str:
        return httpx.URL(await self.link()).params["token"]

    async def signed_in(self) -> Admin:
        web = self.visitor()
        page = await web.post("/admin/login", data={"token": await self.token()})
        return Admin(web, re.search(r'name="csrf" value="([^"]+)"', page.text)[1])

    async def stop(self) -> None:
        self.serving.cancel()
        await asyncio.gather(self.serving, return_exceptions=True)


class Fronts(AsyncExitStack):
    def __init__(self, start) -> None:
        super().__init__()
        self._start = start

    async def open(self, http=None, **settings) -> Front:
        return await self.serve(await self._start(http={"listen": free_address()} | (http or {}), **settings))

    async def serve(self, sluice: Sluice) -> Front:
        address, ready = sluice.settings.http.listen, asyncio.Event()
        serving = asyncio.create_task(serve_http(sluice, await Users.load(sluice), on_ready=ready.set))
        await until(lambda: ready.is_set() or serving.done())
        assert ready.is_set(), serving.exception()
        front = Front(sluice, f"http://{address}", serving, self)
        self.push_async_callback(front.stop)
        return front
