"""How many planted private strings reach a cloud from rendered screenshots, and how long reading one takes.

Each screenshot is a chat in a light or dark theme, in type of 11 to 17 pixels, saved as a noisy JPEG. It has
one private string, and goes through the real judge with the switch at `on`. Needs a font with Chinese.
"""

import argparse
import asyncio
import io
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.fuzz import partial_ratio
from stdnum import luhn

from benchmarks.pool import sluice_in
from pipeline.request import Attachment, Request
from tests.fakes.model import FakeModel

FONT = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc"
THEMES = {"light": ("#dfe8d8", "#ffffff", "#111111"), "dark": ("#0e1621", "#2b5278", "#d5dde5")}
LINES = {
    "en": (
        "How do I freeze the top row?|Try the View menu first|Thanks, that worked|Is the printer fixed yet?"
        "|The guide is on the wiki|Which chart suits this best?|A bar chart, I think|Let me check after lunch"
    ),
    "zh-TW": (
        "請問怎麼凍結第一列？|先看檢視選單|謝謝，可以了|印表機修好了嗎|"
        "說明文件在共用資料夾|長條圖比較清楚|午餐後我再確認"
    ),
    "zh-CN": (
        "请问怎么冻结第一行？|先看视图菜单|谢谢，可以了|打印机修好了吗|"
        "说明文档在共享文件夹|柱状图比较清楚|午饭后我再确认"
    ),
}
FRAMES = {
    "en": ("Have a look at {} later", "{} came up again today", "It is under {} in the list"),
    "zh-TW": ("等等看一下{}的部分", "今天又提到{}了", "清單上寫的是{}"),
    "zh-CN": ("等会看一下{}的部分", "今天又提到{}了", "清单上写的是{}"),
}
LETTERS = {"zh-TW": "嶸曜澄禾鼎翔璟暉晟宥騰鈺燁", "zh-CN": "嵘曜澄禾鼎翔璟晖晟宥腾钰烨"}
KINDS = ("customer", "customer", "project", "employee", "phone", "email", "card", "key")


def private_string(kind: str, language: str, chance: random.Random) -> str:
    def word() -> str:
        starts, ends = "Quil Bram Norv Tell Ilm Corn Wyl Mirl Olb", "mere ington ovia larn wick illo endra"
        return chance.choice(starts.split()) + chance.choice(ends.split())

    def some(letters: str, count: int) -> str:
        return "".join(chance.choices(letters, k=count))

    digits = "0123456789"
    match kind:
        case "phone":
            return f"09{some('12378', 1)}{some(digits, 1)}-{some(digits, 3)}-{some(digits, 3)}"
        case "email":
            return f"{word().lower()}{some(digits, 2)}@gmail.com"
        case "card":
            number = "4" + some(digits, 14)
            return " ".join(re.findall("....", number + luhn.calc_check_digit(number)))
        case "key":
            return "AKIA" + some("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)
    if language == "en":
        return {"customer": f"{word()} Foods", "employee": f"Dara {word()}", "project": word()}[kind]
    name = "".join(chance.sample(LETTERS[language], 2))
    return {"customer": f"{name}科技", "employee": f"林{name}", "project": f"{name}二期"}[kind]


def render(
    lines: list[str], theme: str, points: int, quality: int, font: str, size: tuple[int, int]
) -> bytes:
    ground, bubble, ink = THEMES[theme]
    image, face = Image.new("RGB", size, ground), ImageFont.truetype(font, points)
    draw = ImageDraw.Draw(image)
    for number, line in enumerate(lines):
        width, top = draw.textlength(line, face), points * (2 + number * 3.5)
        left = size[0] - width - 2 * points if number % 2 else 2 * points
        draw.rounded_rectangle(
            (left - points, top - points / 2, left + width + points, top + 2 * points), 8, bubble
        )
        draw.text((left, top), line, ink, face)
    image.save(output := io.BytesIO(), "JPEG", quality=quality)
    return output.getvalue()


def has_leaked(private: str, sent: str) -> bool:
    """Also when it left misspelt: three quarters of its characters are enough to know it by."""
    letters = [re.sub(r"\W", "", text.casefold()) for text in (private, sent)]
    return bool(sent) and partial_ratio(*letters) >= 75


async def leaks(folder: Path, font: str, seeds: range) -> None:
    shots, glossary = [], ["term,kind"]
    for seed in seeds:
        chance = random.Random(seed)
        kind, language, theme = (
            KINDS[seed % len(KINDS)],
            chance.choice(list(LINES)),
            chance.choice(list(THEMES)),
        )
        private, lines = private_string(kind, language, chance), chance.sample(LINES[language].split("|"), 4)
        lines.insert(chance.randrange(5), chance.choice(FRAMES[language]).format(private))
        glossary += [f"{private},{kind}"] * (kind in ("customer", "project", "employee"))
        for each in (lines, [line for line in lines if private not in line])[: 1 + (seed % 5 == 0)]:
            picture = render(each, theme, chance.randint(11, 17), chance.randint(30, 70), font, (480, 360))
            shots.append((seed, private if each is lines else None, Attachment("photo", picture)))
    (folder / "glossary.csv").write_text("\n".join(dict.fromkeys(glossary)), encoding="utf-8")
    counts = Counter[str]()
    with FakeModel() as local, FakeModel() as cloud:
        servers = {"local": local, "cloud": cloud}
        workers = {
            zone: {"kind": "openai", "zone": zone, "url": f"{servers[zone].url}/v1"} for zone in servers
        }
        settings = {"workers": workers, "glossary": folder / "glossary.csv", "cloud_by_default": True}
        async with sluice_in(folder, **settings) as sluice:
            for number, (seed, private, picture) in enumerate(shots):
                cloud.requests.clear()
                answer = await sluice.responder.answer(
                    Request(str(number), "me", "summarise", attachments=(picture,))
                )
                sent = "".join(body["messages"][-1]["content"] for body in cloud.requests)
                outcome = answer.refusal or answer.trace.local_because or "cloud"
                if private and has_leaked(private, sent):
                    outcome = "LEAKED"
                    print(f"seed {seed}: {private} in {sent!r}")
                counts[f"{'planted' if private else 'harmless'}: {outcome}"] += 1
    print(*sorted(counts.items()), sep="\n")


async def speed(folder: Path, font: str) -> None:
    from rapidocr import RapidOCR

    lines = [line for each in LINES.values() for line in each.split("|")][:16]
    picture, own = (
        render(lines, "light", 42, 85, font, (1170, 2532)),
        RapidOCR(params={"Global.log_level": "error"}),
    )
    with FakeModel() as local:
        worker = {"kind": "openai", "zone": "local", "url": f"{local.url}/v1"}
        async with sluice_in(folder, workers={"local": worker}) as sluice:
            times = []
            for number in range(6):
                started = time.perf_counter()
                own(picture)
                between = time.perf_counter()
                await sluice.responder.answer(
                    Request(str(number), "me", attachments=(Attachment("photo", picture),))
                )
                times.append((between - started, time.perf_counter() - between))
    theirs, ours = map(statistics.median, zip(*times[1:], strict=True))
    print(f"rapidocr, warm: {theirs:.2f} s. Sluice, to the answer: {ours:.2f} s ({ours / theirs:.2f}x)")
    print(f"Sluice's first picture: {times[0][1] / theirs:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--font", default=FONT, help="default: that of Debian's fonts-noto-cjk")
    parser.add_argument("--first", type=int, default=0, help="the first seed; those from 1000 were tuned on")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        asyncio.run(speed(folder, options.font) if options.speed else leaks(folder, options.font, seeds))


if __name__ == "__main__":
    main()
