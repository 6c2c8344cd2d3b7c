"""Real processes with the real judge: `sluice run` driven from Chromium, and `sluice start` with no token."""

import asyncio
import io
import os
import re
import subprocess
import sys

import httpx
import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.async_api import expect

from pipeline.workers.embedded.server import free_address
from tests.fakes.model import Reply
from tests.telegram.harness import ADMIN, ANNA, STRANGER, eventually, last_question
from tests.web.browser import CHROMIUM, button, clipboard, give_file, last_answer, open_chromium, send
from tests.web.harness import Person

SETTINGS = """state_dir = "state"
key_file = "storage.key"
glossary = "glossary.csv"
log_level = "DEBUG"
telegram = {{ api_url = "{telegram}", admins = [{admin}], users = [{user}], merge_wait_seconds = 0 }}
workers.office = {{ kind = "openai", zone = "local", url = "{local}/v1", model = "small" }}
workers.vendor = {{ kind = "openai", zone = "cloud", url = "{cloud}/v1", model = "large" }}
"""
COMPLAINT = (
    "Maria Lopez at Harlow Tiles wants her $4,200 back for the cracked floor. "
    "Her number is 0912-345-678. Draft a reply."
)
PRIVATE = ("Maria", "Lopez", "Harlow", "4,200", "345-678", "cracked")


@pytest.fixture
def sluice(tmp_path, telegram, local, cloud):
    """`sluice(*words, **options)` starts a process, whose errors go to `log`."""
    file, processes = tmp_path / "sluice.toml", []
    file.write_text(
        SETTINGS.format(telegram=telegram.url, admin=ADMIN, user=ANNA, local=local.url, cloud=cloud.url)
    )
    (tmp_path / "glossary.csv").write_text("term,kind,aliases\nHarlow Tiles,customer,\n")

    def start(*words, token="", **options):
        command = [sys.executable, "-m", "bot", *map(str, words), "--config", str(file)]
        environment = os.environ | {"TELEGRAM_BOT_TOKEN": token, "LC_ALL": "C.UTF-8"}
        with (tmp_path / "log").open("ab") as log:
            processes.append(
                subprocess.Popen(
                    command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True, **options
                )
            )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def screenshot(text):
    picture, saved = Image.new("RGB", (760, 80), "white"), io.BytesIO()
    ImageDraw.Draw(picture).text((20, 20), text, "black", ImageFont.load_default(28))
    picture.save(saved, "PNG")
    return saved.getvalue()


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
@pytest.mark.timeout(600)
async def test_a_complaint_a_follow_up_a_screenshot_a_reload_a_kill_and_a_denial(
    sluice, tmp_path, telegram, local, cloud
):
    with (tmp_path / "sluice.toml").open("a") as file:
        file.write(f'http.listen = "{free_address()}"\n')
    telegram.say(ADMIN, f"/cloud ask {ANNA}")
    telegram.say(ANNA, "/web")
    service = sluice("run", token=telegram.token)
    await eventually(lambda: telegram.messages(ANNA) and telegram.messages(ADMIN), seconds=300)

    async with open_chromium() as sign_in:
        page = await sign_in(re.search(r"http\S+", telegram.messages(ANNA)[0]["text"])[0])
        await page.locator("#draft").fill(COMPLAINT)
        await expect(page.get_by_role("status")).to_contain_text("you will see the masked text")
        await expect(page.locator("#marks mark")).to_contain_text(
            ["Maria Lopez", "Harlow Tiles", "4,200", "0912-345-678"]
        )
        await page.keyboard.press("Enter")
        await button(page, "cracked").click()
        await expect(page.locator(".masked")).not_to_contain_text("cracked")
        approved = await page.locator(".masked").text_content()
        assert not cloud.requests
        cloud.reply = "Dear [PERSON_1], we refund [AMOUNT_1] and will call [PHONE_1]."
        await button(page, "Send to the cloud").click()
        await button(page, "Fill in my numbers").click()
        await expect(last_answer(page)).to_contain_text("will call 0912-345-678")
        await button(page, "Copy answer").click()
        assert await clipboard(page) == "Dear Maria Lopez, we refund $4,200 and will call 0912-345-678."
        await button(page, "What left").click()
        await expect(page.get_by_role("dialog").locator(".masked").last).to_have_text(approved)
        assert last_question(cloud.requests[0]) == approved
        await page.keyboard.press("Escape")

        cloud.queue = [Reply("We are sorry for all this. It will not happen again. ", hang=True)]
        cloud.reply = "Sorry, [PERSON_1]."
        await send(page, "Shorter, please")
        await expect(last_answer(page)).to_contain_text("We are sorry")
        await page.reload()
        await expect(last_answer(page)).to_contain_text("We are sorry")
        service.kill()
        service.wait()
        await expect(page.locator("#banner")).to_contain_text("Reconnecting")
        await send(page, "/status")
        sluice("run", token=telegram.token)
        await expect(last_answer(page)).to_contain_text("Your id")
        await expect(page.get_by_text("Sorry, Maria Lopez.", exact=True).first).to_be_visible()
        await expect(page.locator(".bubble")).to_have_text([COMPLAINT, "Shorter, please", "/status"])
        assert approved in [each["content"] for each in cloud.requests[-1]["messages"]]

        await button(page, "New conversation").click()
        await give_file(
            page, "paste", "image.png", "image/png", screenshot("Harlow Tiles says the grout is loose")
        )
        await send(page, "What do they want?")
        await expect(page.locator(".masked")).to_contain_text("says the grout is loose")
        await button(page, "Keep it here").click()
        await expect(last_answer(page)).to_contain_text("local answer")
        assert "Harlow Tiles says the grout is loose" in local.seen

        telegram.say(ADMIN, f"/deny {ANNA}")
        await expect(page.get_by_text("You are signed out.")).to_be_visible()
        assert "Maria" not in await page.content()

    elsewhere = cloud.seen + str([call.params for call in telegram.calls]) + (tmp_path / "log").read_text()
    assert [word for word in (*PRIVATE, "grout") if word in elsewhere] == []
    assert len(telegram.messages(ANNA)) == 1


async def test_with_no_token_start_prints_a_link_beside_the_terminal_chat(sluice, local):
    started = sluice("start", stdin=subprocess.PIPE)
    link = await asyncio.to_thread(next, (line.strip() for line in started.stdout if line.startswith("http")))
    assert link.startswith("http://127.0.0.1:")
    async with httpx.AsyncClient(base_url=link.partition("/chat/")[0], trust_env=False, timeout=60) as web:
        operator = await Person.sign_in(web, link)
        assert (await operator.ask("What is TCP?"))["text"] == "local answer"
        assert "Chat id: terminal" in (await operator.ask("/status"))["text"]
        refused, listed = sluice("web", STRANGER), sluice("web", ANNA)
        assert (refused.stdout.read(), refused.wait()) == ("", 1)
        anna = await Person.sign_in(web, listed.stdout.read().strip())
        assert (await anna.read())["threads"] == []
    started.stdin.write("What is UDP?\n/quit\n")
    started.stdin.flush()
    assert "local answer" in started.stdout.read() and started.wait() == 0
