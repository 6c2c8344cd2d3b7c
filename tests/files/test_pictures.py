"""Real OCR, from pixels to what a model's server receives."""

import base64
import io

import docx
import pytest
from PIL import Image, ImageDraw, ImageFont

from pipeline.files import pictures
from pipeline.files.layout import Box, reading_order
from tests.files.samples import SAVED, new_reading, read_here, saved


def picture(*lines, size=(760, 740), ground="white") -> Image.Image:
    image = Image.new("RGBA" if ground is None else "RGB", size, ground)
    ImageDraw.Draw(image).text((30, 30), "\n".join(lines), "black", ImageFont.load_default(30), spacing=20)
    return image


def as_file(image, kind="PNG", **options) -> bytes:
    return saved(lambda output: image.save(output, kind, **options))


async def test_pictures_and_scans_leave_only_as_judged_text(chat, local, cloud):
    answer = await chat.send("summarise", {"photo": (SAVED / "screenshot.jpg").read_bytes()})
    assert (answer.trace.level, cloud.requests) == ("A", [])
    received = local.requests[-1]["messages"][-1]["content"]
    assert "請把報價單寄給宏達幫浦" in received
    assert "请在月底之前确认数量\nItem | Count | Price\nValve | 40 | 1,250.50\nHose | 7 | 86" in received

    misspelt = as_file(picture("An order from Acne Purnps", ground=None))
    assert (await chat.send("summarise", {"a.png": misspelt}, chat="2")).trace.level == "A"
    assert not cloud.requests

    scan = as_file(picture("Dana says to prime the pump", "before Bluefln starts"), "PDF")
    await chat.send("summarise", {"scan.pdf": scan}, chat="3")
    assert "[PERSON_1] says to prime the pump\\nbefore [PROJECT_1] starts" in cloud.seen
    assert len(cloud.seen) < 2000


async def test_an_unclear_reading_never_leaves_even_at_mask(chat, local, cloud):
    image = picture("How to size a pump")
    smudged = picture("Quillmere Trading wrote again").resize((120, 120)).resize(image.size)
    image.paste(smudged.crop((0, 0, 760, 100)), (0, 100))
    await chat.switch("mask")
    answer = await chat.send("summarise", {"a.png": as_file(image)})
    assert (answer.trace.local_because, answer.text) == ("unclear", "local answer")
    await chat.send("make it shorter")
    assert not cloud.requests and "How to size a pump" in local.seen


@pytest.mark.parametrize("angle", [90, 180])
def test_a_turned_page_is_read_from_its_top(angle):
    page = picture("The first line of the page", "and then the second one").rotate(angle, expand=True)
    assert read_here("a.png", as_file(page)) == "The first line of the page\nand then the second one"


def test_a_document_of_pasted_pictures_is_recognised():
    document = docx.Document()
    document.add_picture(io.BytesIO(as_file(picture("Pasted words"))))
    assert read_here("a.docx", saved(document.save)).strip() == "Pasted words"


def test_a_long_screenshot_gives_each_line_once():
    lines = [f"Line {number}" for number in range(10, 15)]
    image = Image.new("RGB", (700, 2300), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 1740 + 70 * number), line, "black", ImageFont.load_default(30))
    assert pictures.recognise(image, new_reading()) == lines


async def test_a_picture_with_no_text_is_for_a_local_model_that_can_see(open_chat, local, cloud):
    exif = Image.Exif()
    exif[0x013B] = "Metadata Author"
    photo = {"photo": as_file(Image.new("RGB", (740, 740), "teal"), "JPEG", exif=exif)}
    answer = await (await open_chat()).send("what is this?", photo)
    assert answer.refusal == "files.no_text" and "only the text" in answer.text

    chat = await open_chat(state_dir="other", workers={"office": {"vision": True}})
    assert (await chat.send("what is this?", photo)).text == "local answer"
    await chat.send("tell me more")
    for body in local.requests:
        jpeg = base64.b64decode(body["messages"][-1]["content"][0]["image_url"]["url"].partition(",")[2])
        assert Image.open(io.BytesIO(jpeg)).size == (740, 740) and b"Metadata" not in jpeg
    assert (len(local.requests), cloud.requests) == (2, [])


def test_a_cloud_worker_cannot_be_given_vision(make_settings):
    with pytest.raises(ValueError, match="vision belongs to"):
        make_settings(workers={"vendor": {"vision": True}})


async def test_too_many_pixels_are_refused_by_name(open_chat):
    chat = await open_chat(limits={"picture_megapixels": 0.5})
    answer = await chat.send(files={"a.png": as_file(picture("words"))})
    assert "limit of 0.5 megapixels" in answer.text


def line(text, left, row, slope=0.0, pitch=24):
    width = 9 * len(text)
    return Box(text, 1, left + width / 2, row * pitch + (left + width / 2) * slope, width, 20, slope)


def test_columns_of_prose_are_read_one_after_the_other():
    left, right = ([f"the {side} column of prose, line {n}" for n in range(4)] for side in ("first", "other"))
    boxes = [line(text, x, row) for x, side in ((0, left), (340, right)) for row, text in enumerate(side, 2)]
    heading = "A heading that runs across both of the columns"
    assert reading_order([*boxes, line(heading, 100, 0)]) == [heading, *left, *right]


def test_a_crooked_table_keeps_its_rows():
    rows = [[f"item number {row}", f"{row},000.00 each", f"{row} boxes in stock"] for row in range(4)]
    boxes = [line(text, 300 * x, y, slope=0.04) for y, row in enumerate(rows) for x, text in enumerate(row)]
    assert reading_order(boxes) == [" | ".join(row) for row in rows]
