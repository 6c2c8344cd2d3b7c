"""Recognises the text in screenshots, photos and scanned pages."""

import base64
import io
import math
import statistics
from collections.abc import Iterator
from functools import cache
from typing import Any

import pi_heif
from PIL import Image, ImageOps

from pipeline.files.layout import Box, reading_order
from pipeline.files.outcome import Cause, Reading, Unreadable

_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP", "AVIF", "HEIF")
_SURE, _SURE_OF_A_LONG_LINE = 0.85, 0.94
"""A line's confidence is the mean of its characters', so a long line can hide a ruined name."""
_LONG_LINE_BYTES = 20
_NONSENSE = 0.5
_LONGEST_ICON_BYTES = 4
"""Icons are often taken for a few letters, or for one Chinese character."""
_LONGEST_SIDE = 2000
"""What rapidocr shrinks a picture to."""
_LONGEST_SCREEN = 2.4
"""Its height, in widths. A longer picture is read in strips, so that its type stays large enough."""
_OVERLAP = 200
_FOR_VISION = (1024, 1024)

pi_heif.register_heif_opener()
# The limit is the operator's, and is checked before the pixels are decoded.
Image.MAX_IMAGE_PIXELS = None


def picture_lines(data: bytes, reading: Reading, *, keep_if_blank: bool) -> list[str]:
    """With `keep_if_blank`, a picture with no text is kept for a local model that can see."""
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    # A fax has pages. The frames of an animation are one picture.
    pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    reading.count_pages(pages)
    lines: list[str] = []
    for number in range(pages):
        image.seek(number)
        if image.width * image.height > reading.limits.pixels:
            raise Unreadable(Cause.TOO_MANY_PIXELS)
        page = _opaque(_shrunk(ImageOps.exif_transpose(image)))
        if found := recognise(page, reading):
            lines += [f"[Page {number + 1}]", *found] if pages > 1 else found
    if lines:
        return lines
    if not keep_if_blank:
        raise Unreadable(Cause.NO_TEXT)
    page.thumbnail(_FOR_VISION)
    # Encoded anew, it has no metadata, and a model's server never parses a stranger's file.
    Image.frombytes("RGB", page.size, page.tobytes()).save(output := io.BytesIO(), "JPEG", quality=85)
    reading.picture = base64.b64encode(output.getvalue()).decode()
    return ["[A picture with no text]"]


def _shrunk(image: Image.Image) -> Image.Image:
    """At once, since each later step copies the pixels."""
    if image.mode.startswith("I"):
        image = image.convert("I").point(lambda value: value / 256).convert("L")
    elif image.mode in ("1", "P"):
        # In these modes, shrinking would drop thin strokes.
        image = image.convert("L" if image.mode == "1" else "RGBA")
    image.thumbnail((_LONGEST_SIDE, image.height))
    return image


def _opaque(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    backdrop = Image.new("RGBA", image.size, "white")
    # Light type on a clear ground would vanish on white.
    if Image.alpha_composite(backdrop, image).convert("L").getextrema()[0] > 200:  # type: ignore[operator]
        backdrop = Image.new("RGBA", image.size, "black")
    return Image.alpha_composite(backdrop, image).convert("RGB")


def recognise(image: Image.Image, reading: Reading) -> list[str]:
    """The lines in reading order. The caller has counted the page."""
    boxes = list(_boxes(image, reading))
    if boxes and (_is_sideways(boxes) or _confidence(boxes) < _SURE):
        for angle in (90, 270) if _is_sideways(boxes) else (180,):
            turned = list(_boxes(image.rotate(angle, expand=True), reading))
            if turned and _confidence(turned) > _confidence(boxes) - 0.05 * _is_sideways(boxes):
                boxes = turned
    legible = [box for box in boxes if box.confidence >= _NONSENSE]
    if not any(sum(map(str.isalnum, box.text)) > 1 for box in legible):
        return []
    reading.recognised_from = "picture"
    reading.unclear |= any(map(_is_doubtful, boxes))
    return reading_order(legible)


def _is_doubtful(box: Box) -> bool:
    size = len("".join(filter(str.isalnum, box.text)).encode())
    needed = _SURE_OF_A_LONG_LINE if size >= _LONG_LINE_BYTES else _SURE
    return size > _LONGEST_ICON_BYTES and box.confidence < needed


def _is_sideways(boxes: list[Box]) -> bool:
    upright = sum(len(box.text) for box in boxes if box.height > 1.5 * box.width)
    return upright * 2 > sum(len(box.text) for box in boxes)


def _confidence(boxes: list[Box]) -> float:
    return statistics.fmean([box.confidence for box in boxes], [box.width * box.height + 1 for box in boxes])


@cache
def engine() -> Any:
    from rapidocr import RapidOCR

    # Lines of every confidence are wanted, and a whole page is turned here, not line by line.
    return RapidOCR(
        params={"Global.text_score": 0.0, "Global.use_cls": False, "Global.log_level": "critical"}
    )


def _boxes(image: Image.Image, reading: Reading) -> Iterator[Box]:
    strip = max(_LONGEST_SIDE, round(image.width * _LONGEST_SCREEN))
    count = max(math.ceil((image.height - _OVERLAP) / (strip - _OVERLAP)), 1)
    if count > reading.limits.pages:
        raise Unreadable(Cause.TOO_MANY_PAGES)
    above: list[Box] = []
    for number in range(count):
        top = number * (strip - _OVERLAP)
        piece = image.crop((0, top, image.width, min(top + strip, image.height)))
        result = engine()(_padded(piece))
        reading.step_done()
        found = [
            Box.of([(x, y + top) for x, y in result.boxes[at].tolist()], text.strip(), result.scores[at])
            for at, text in enumerate(getattr(result, "txts", None) or ())
        ]
        # Near a cut a line may be halved. The other strip has it whole.
        low = top + _OVERLAP / 4 if number else -math.inf
        high = top + strip - _OVERLAP / 4 if number < count - 1 else math.inf
        above = [box for box in found if low <= box.y < high and not any(map(box.covers_centre_of, above))]
        yield from above


def _padded(image: Image.Image) -> Image.Image:
    """The detector enlarges a picture until its short side is 736 pixels, which makes a thin one huge."""
    size = tuple(max(side, min(max(image.size), _LONGEST_SIDE) // 3, 32) for side in image.size)
    if size == image.size:
        return image
    padded = Image.new("RGB", (size[0], size[1]), image.getpixel((image.width - 1, image.height - 1)))
    padded.paste(image)
    return padded
