"""The page in Chromium: the keyboard, hostile text, limits and a phone."""

import re

import pytest
from playwright.async_api import expect

from tests.fakes.model import Reply
from tests.telegram.harness import ANNA, last_question
from tests.web.browser import CHROMIUM, PHONE, button, clipboard, give_file, last_answer, open_chromium, send
from tests.web.harness import COMPLAINT

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
MARKUP = '<img src="https://pictures.invalid/x" onerror="document.title=1"><script>document.title=1</script>'
ANSWER = f"""{MARKUP} ![a](https://pictures.invalid/y) [b](javascript:document.title=1)

| Name | {"Width" * 30} |
|---|--:|
| TCP | 20 |

```python
print("{MARKUP}")  # {"long " * 40}
```"""


@pytest.fixture
async def sign_in():
    async with open_chromium() as sign_in:
        yield sign_in


async def test_by_keyboard_alone_and_with_an_input_method(site, sign_in, cloud):
    await site.switch(ANNA, "ask")
    page = await sign_in(await site.link(ANNA))
    keys, draft = page.keyboard, page.get_by_role("textbox", name="Message")

    browser = await page.context.new_cdp_session(page)
    await browser.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    await browser.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    )
    await keys.insert_text("你好")
    await browser.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    )
    await keys.press("Shift+Enter")
    await keys.insert_text(f"🙂 {COMPLAINT}")
    await expect(draft).to_have_value(f"你好\n🙂 {COMPLAINT}")
    await expect(page.locator("#marks mark")).to_have_text(["Acme Pumps", "$4,200", "0912-345-678"])
    await expect(page.get_by_role("status")).to_contain_text("Marked: outside party, amount, phone.")
    stored = "async () => [localStorage.length, sessionStorage.length, await indexedDB.databases()]"
    assert await page.evaluate(stored) == [0, 0, []]

    await keys.press("Enter")
    await expect(page.locator("#announcer")).to_contain_text("[PERSON_1] at [ORG_1]")
    for key in [*["Shift+Tab"] * 5, "End", "ArrowLeft", "ArrowLeft", "Enter"]:
        await keys.press(key)
    await expect(page.locator(".masked")).to_contain_text("the [TERM_1] job")
    await expect(button(page, "job")).to_be_focused()
    await expect(button(page, "Send to the cloud")).to_be_enabled()
    cloud.queue = [Reply("A first sentence. And a second one. ", hang=True)]
    await keys.press("Tab")
    await keys.press("Enter")
    await expect(last_answer(page)).to_contain_text("A first sentence.")
    await keys.press("Escape")
    await expect(last_answer(page)).to_contain_text("Stopped.")

    await keys.press("ArrowUp")
    await expect(draft).to_have_value(f"你好\n🙂 {COMPLAINT}")
    await draft.fill("What is TCP?")
    await keys.press("Enter")
    await expect(last_answer(page)).to_contain_text("cloud answer")
    await expect(page.locator(".bubble")).to_have_text(["What is TCP?"])
    await keys.type("/stat")
    await keys.press("Enter")
    await keys.press("Enter")
    await expect(last_answer(page)).to_contain_text("Your id: 1002")


async def test_hostile_text_stays_text_and_a_refused_message_returns(open_site, sign_in, cloud):
    site = await open_site(limits={"file_megabytes": 0.01, "messages_per_minute": 2})
    page = await sign_in(await site.link(ANNA))
    cloud.reply, name = ANSWER, "<img src=x onerror=alert(1)>.txt"
    await give_file(page, "drop", "large.txt", "text/plain", b"x" * 20_000)
    await expect(page.locator("#toast")).to_contain_text("over the limit of 0.01 MB")
    await give_file(page, "drop", name, "text/plain", b"Sockets are files.")
    await page.locator("#picker").set_input_files(
        {"name": "b.txt", "mimeType": "text/plain", "buffer": b"Pipes too."}
    )
    await send(page, "<b>Summarise</b>")
    await expect(page.get_by_role("cell", name="TCP")).to_be_visible()
    await expect(page.locator(".footer")).to_be_visible()
    assert all(words in last_question(cloud.requests[0]) for words in ("Sockets are files.", "Pipes too."))
    await expect(page.locator(".message.user bdi")).to_have_text([name, "b.txt"])
    await expect(page.locator("#log :is(img, script, b, [href^=javascript]), #threads b")).to_have_count(0)
    await button(page, "Copy").click()
    assert (await clipboard(page)).startswith('print("<img src=') and await page.title() == "Sluice"

    await button(page, "Retry").click()
    await expect(page.get_by_text("Earlier reply")).to_be_visible()
    await send(page, "One too many")
    await expect(page.locator("#toast")).to_contain_text("too many messages")
    await expect(page.locator("#draft")).to_have_value("One too many")


async def test_on_a_phone_in_chinese(site, sign_in, cloud):
    await site.switch(ANNA, "ask")
    page = await sign_in(await site.link(ANNA), locale="zh-TW", color_scheme="dark", **PHONE)
    cloud.reply = ANSWER
    await send(page, "宏達幫浦要求退貨，地點在台中，請回信")
    # The second tap comes while the first is on its way.
    await expect(page.locator(".masked")).to_be_visible()
    await page.locator(".word").evaluate_all("(words) => [words[0], words.at(-1)].forEach((w) => w.click())")
    await expect(page.locator(".masked")).to_contain_text("[TERM_2]")
    shown = await page.locator(".masked").text_content()
    await page.locator(".hand-over .primary").tap()
    await expect(page.locator(".footer")).to_contain_text("雲端")
    assert last_question(cloud.requests[0]) == shown
    assert await page.locator("#scroller").evaluate("(box) => box.scrollWidth <= innerWidth")

    await page.get_by_role("switch").tap()
    await expect(page.get_by_role("switch")).to_be_checked()
    await button(page, "對話列表").tap()
    await button(page, "設定").tap()
    await page.get_by_label("語言").select_option("zh-CN")
    await button(page, "对话列表").tap()
    await page.get_by_role("button", name="清除“宏達").tap()
    await button(page, "清除").tap()
    await expect(page.get_by_role("heading", name="今天要处理什么？")).to_be_visible()
    assert await site.store.web_messages.threads(str(ANNA)) == []


async def test_a_long_preview_says_so_and_a_phrase_at_its_end_can_be_selected(site, sign_in):
    await site.switch(ANNA, "ask")
    page = await sign_in(await site.link(ANNA))
    await send(page, "Acme Pumps wrote:\n" + "unremarkable\n" * 300 + "Meet at the zebra crossing")
    await expect(page.locator(".hint")).to_contain_text("Scroll to read all", use_inner_text=True)
    await page.locator(".masked").evaluate("(box) => (box.scrollTop = box.scrollHeight)")
    first, last = (page.locator(".word", has_text=word) for word in ("zebra", "crossing"))
    await first.hover(position={"x": 1, "y": 5})
    await page.mouse.down()
    await last.hover(position={"x": (await last.bounding_box())["width"] - 1, "y": 5})
    await page.mouse.up()
    await page.get_by_text("Hide selection").click()
    await expect(page.locator(".masked")).to_contain_text(re.compile(r"Meet at the \[TERM_1\]$"))


async def test_a_draft_is_marked_as_it_grows_and_is_never_lost_and_erasing_asks_first(site, sign_in):
    page = await sign_in(await site.link(ANNA))
    draft, long = page.locator("#draft"), "🙂 jonas wrote. " + "Nothing to see. " * 400
    await send(page, "What is TCP?")
    await expect(last_answer(page)).to_contain_text("cloud answer")
    await page.locator("#new").click()
    await draft.fill(long[:5000])
    await expect(page.locator("#marks mark")).to_have_text(["jonas"])
    # Too long to be read whole, so the second mark comes from the change alone.
    await page.keyboard.insert_text(long[5000:] + "Tell 王小明.")
    await expect(page.locator("#marks mark")).to_have_text(["jonas", "王小明"])
    await page.get_by_role("link", name="What is TCP?").click()
    await expect(draft).to_have_value("")
    await expect(last_answer(page)).to_contain_text("cloud answer")
    await draft.press("ArrowUp")
    await draft.fill("What is UDP?")
    await page.locator("#new").click()
    await expect(draft).to_have_value(long + "Tell 王小明.")
    await page.get_by_role("link", name="What is TCP?").click()
    await expect(draft).to_have_value("What is UDP?")
    await expect(page.locator("#editing")).to_be_visible()
    await page.locator("#new").click()
    await expect(draft).to_have_value(long + "Tell 王小明.")

    await send(page, "/forget the greeting, please")
    await button(page, "Cancel").click()
    await expect(draft).to_have_value("/forget the greeting, please")
    assert await site.store.web_messages.threads(str(ANNA))
