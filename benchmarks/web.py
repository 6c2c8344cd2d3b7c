"""The web chat: how soon marks appear, what checks as you type cost answers, and what open pages cost.

python -m benchmarks.web [--only marks|answers|pages] [--rounds N]
"""

import argparse
import asyncio
import itertools
import json
import re
import time
from collections import Counter
from contextlib import AsyncExitStack, closing, suppress

import httpx

from benchmarks.rig import USERS, Rig, free_port, open_rig, percentile, question
from bot.http.login import issue_web_link
from config.settings import load_settings
from pipeline.store.store import Store, open_store
from tests.web.browser import open_chromium
from tests.web.harness import Person, events_of

_COMPLAINT = "Maria Lopez at Harlow Tiles wants her $4,200 back. Her number is 0912-345-678. Draft a reply. "
_MAIL = (
    "Thank you for your note about the delivery. The pallets arrived on Tuesday, two days after the date "
    "that we had agreed, and several boxes were wet. We have put them aside for your driver to look at. "
)
_LONG_MAIL = _MAIL * 10
# What stands in the field already, what is added to it, and how.
DRAFTS = {
    "A complaint, 90 characters": ("", _COMPLAINT, "insertText"),
    "The same in Chinese": (
        "",
        "客戶陳美玲要求退還 42,000 元，電話 0912-345-678，幫我寫一封回信。",
        "insertText",
    ),
    "A mail, 500 characters": ("", _COMPLAINT + _MAIL * 2, "insertText"),
    "The complaint, typed under a mail of 2,000 characters": (_LONG_MAIL, _COMPLAINT, "insertText"),
    "That mail and the complaint, pasted": ("", _LONG_MAIL + _COMPLAINT, "insertFromPaste"),
}
# In the page: from the last key to the frame that shows the rules' marks, the judge's, and the line.
_TIME_ONE = """([text, inputType, isFirst]) => new Promise((resolve) => {
  const [draft, marks, line] = ["draft", "marks", "destination"].map((id) => document.getElementById(id));
  const type = (value) => {
    draft.value = value;
    draft.dispatchEvent(new InputEvent("input", { inputType }));
  };
  if (isFirst) type("");
  type(draft.value + text);
  const started = performance.now(), times = [];
  const signs = ["mark", "mark[data-kind=person]"].map((selector) => () => marks.querySelector(selector));
  const hasLine = () => line.textContent && line.matches(":not([aria-busy], [data-destination=unknown])");
  (function look() {
    [...signs, hasLine].forEach((sign, place) => {
      if (sign()) times[place] ??= performance.now() - started;
    });
    times[2] ? resolve(times) : requestAnimationFrame(look);
  })();
})"""
_TYPISTS = (0, 5, 50)
_PAUSE_SECONDS = 1
# Long enough that checks are under way again when the next message comes.
_SECONDS_BETWEEN_MESSAGES = 0.25
_PAGES = 200


class Site:
    def __init__(self, rig: Rig, store: Store, stack: AsyncExitStack) -> None:
        self.rig, self.store, self._stack = rig, store, stack
        self._settings = load_settings(rig.config)
        self._users = iter(USERS)

    async def link(self) -> str:
        """For a new person, whose switch is at `ask`."""
        user = str(next(self._users))
        await self.store.policy.set_switch(user, "ask", by="benchmark")
        return await issue_web_link(self.store, self._settings, user)

    async def person(self) -> Person:
        web = httpx.AsyncClient(
            base_url=self._settings.http.root_url, trust_env=False, timeout=120, verify=False
        )
        return await Person.sign_in(await self._stack.enter_async_context(web), await self.link())

    async def keep_open(self, person: Person) -> None:
        response = await self._stack.enter_async_context(person.web.stream("GET", "/chat/api/events"))
        self._stack.push_async_callback((events := events_of(response)).aclose)
        await anext(events)


def spread(values: list[float]) -> str:
    return f"{percentile(values, 50):.0f} / {percentile(values, 95):.0f} ms" if len(values) > 1 else "–"


async def marks(site: Site, rounds: int) -> None:
    print(
        "| Draft (p50 / p95) | The rules' marks | The judge's marks | Where it would go |\n|---|---|---|---|"
    )
    async with open_chromium() as sign_in:
        page = await sign_in(await site.link())
        numbers = itertools.count(100)

        async def time_one(text: str, how: str, *, is_first: bool) -> list[float]:
            # Every paragraph differs from the last round's, so that no cache answers.
            number = next(numbers)
            text = f"{text.replace('the delivery', f'delivery {number}')} (#{number}) "
            return await page.evaluate(_TIME_ONE, [text, how, is_first])

        for name, (standing, added, how) in DRAFTS.items():
            times = []
            for _ in range(rounds):
                if standing:
                    await time_one(standing, how, is_first=True)
                times.append(await time_one(added, how, is_first=not standing))
            print(
                f"| {name} |",
                " | ".join(spread([each for each in column if each]) for column in zip(*times, strict=True)),
                "|",
            )


async def check(person: Person, text: str) -> None:
    """On a bare socket: fifty real clients would take the processor from the server that is measured."""
    body, url = json.dumps({"text": text}), person.web.base_url
    reader, writer = await asyncio.open_connection(url.host, url.port)
    with closing(writer):
        writer.write(
            f"POST {person.path('check')} HTTP/1.1\r\nHost: {url.host}\r\nConnection: close\r\n"
            f"Cookie: sluice_chat={person.web.cookies['sluice_chat']}\r\nContent-Length: {len(body)}\r\n"
            f"X-CSRF-Token: {person.web.headers['X-CSRF-Token']}\r\n\r\n{body}".encode()
        )
        if b'"phone"' not in await reader.read():
            raise SystemExit("A check found no marks.")


async def answers(site: Site, rounds: int) -> None:
    """The conditions take turns, so that a change in the machine's load touches all alike."""
    typists = [await site.person() for _ in range(max(_TYPISTS))]
    waits: dict[int, list[float]] = {count: [] for count in _TYPISTS}
    begun, ended, numbers = Counter[int](), Counter[int](), itertools.count()

    async def keep_typing(person: Person, count: int, delay: float) -> None:
        await asyncio.sleep(delay)
        while True:
            started = time.monotonic()
            with suppress(TimeoutError):
                # Not `wait_for`, which in Python 3.11 can swallow a cancellation.
                async with asyncio.timeout(_PAUSE_SECONDS):
                    await check(person, f"{_COMPLAINT} (#{next(numbers)})")
                ended[count] += 1
            begun[count] += 1
            await asyncio.sleep(started + _PAUSE_SECONDS - time.monotonic())

    for _, count in itertools.product(range(-(-rounds // 10)), _TYPISTS):
        typing = [
            asyncio.create_task(keep_typing(person, count, _PAUSE_SECONDS * place / count))
            for place, person in enumerate(typists[:count])
        ]
        await asyncio.sleep(_PAUSE_SECONDS)
        for _ in range(20):
            number = next(numbers)
            asked = site.rig.ask(USERS[-1 - number % 200], question("ABC"[number % 3], number))
            await asyncio.to_thread(site.rig.wait, lambda asked=asked: asked.replies)
            waits[count].append(asked.wait * 1000)
            await asyncio.sleep(_SECONDS_BETWEEN_MESSAGES)
        for task in typing:
            task.cancel()
        await asyncio.gather(*typing, return_exceptions=True)
    print("| People typing | Message to answer (p50 / p95) | Checks done within a second |\n|---|---|---|")
    for count, values in waits.items():
        print(f"| {count} | {spread(values)} | {ended[count]} of {begun[count]} |")


async def pages(site: Site, _: int) -> None:
    """Each is another person, makes the requests that a page makes, and holds its stream open."""

    async def open_page() -> None:
        person = await site.person()
        for asset in set(re.findall(r'"(/chat/assets/[^"]+)"', (await person.web.get("/chat")).text)):
            (await person.web.get(asset)).raise_for_status()
        await person.web.get("/chat/api/account")
        await person.read()
        await site.keep_open(person)

    await open_page()
    before = site.rig.megabytes()
    for _ in range(_PAGES):
        await open_page()
    print(f"{_PAGES} open pages add {site.rig.megabytes() - before:.1f} MB to {before:.0f} MB.")


async def measure(rig: Rig, names: list[str], rounds: int) -> None:
    async with open_store(load_settings(rig.config)) as store, AsyncExitStack() as stack:
        site = Site(rig, store, stack)
        for name in names:
            await PARTS[name](site, rounds)
            print(flush=True)


PARTS = {"marks": marks, "answers": answers, "pages": pages}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    telegram = "merge_wait_seconds = 0"
    with open_rig(telegram=telegram, tables=f'[http]\nlisten = "127.0.0.1:{free_port()}"') as rig:
        rig.start()
        asyncio.run(measure(rig, [options.only] if options.only else list(PARTS), options.rounds))


if __name__ == "__main__":
    main()
