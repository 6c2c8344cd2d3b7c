"""Headless Chromium, and what the tests do with the page."""

import base64
from contextlib import asynccontextmanager

from playwright.async_api import Page, async_playwright, expect

from tests.http.test_browser import CHROMIUM, OFFLINE

PHONE = {"viewport": {"width": 360, "height": 720}, "is_mobile": True, "has_touch": True}
_GIVE_FILE = """([how, name, type, content]) => {
  const data = new DataTransfer();
  data.items.add(new File([Uint8Array.from(atob(content), (each) => each.charCodeAt(0))], name, { type }));
  const options = { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true };
  const event = new (how === "paste" ? ClipboardEvent : DragEvent)(how, options);
  document.getElementById("draft").dispatchEvent(event);
}"""
expect.set_options(timeout=90_000)


@asynccontextmanager
async def open_chromium():
    """Gives `await sign_in(link, **options)`. Fails on a script's error or a request to another host."""
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)

        async def sign_in(link: str, **options) -> Page:
            permissions = ["clipboard-read", "clipboard-write"]
            context = await browser.new_context(
                **{"locale": "en-US", "permissions": permissions, "reduced_motion": "reduce"} | options
            )
            context.set_default_timeout(90_000)
            root = link.partition("/chat/")[0]
            context.on(
                "request", lambda sent: sent.url.startswith((root, "blob:")) or faults.append(sent.url)
            )
            context.on("weberror", lambda error: faults.append(error.error))
            context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
            page = await context.new_page()
            await page.goto(link)
            await page.get_by_role("button").click()
            await expect(page.locator("#welcome")).to_be_visible()
            return page

        yield sign_in
        await browser.close()
    assert faults == []


def button(page: Page, name: str):
    return page.get_by_role("button", name=name, exact=True).last


def last_answer(page: Page):
    return page.locator(".message.bot").last


async def send(page: Page, text: str) -> None:
    await page.locator("#draft").fill(text)
    await page.locator("#send").click()


async def give_file(page: Page, how: str, name: str, kind: str, content: bytes) -> None:
    """`how` is `paste` or `drop`."""
    await page.evaluate(_GIVE_FILE, [how, name, kind, base64.b64encode(content).decode()])


async def clipboard(page: Page) -> str:
    return await page.evaluate("navigator.clipboard.readText()")
