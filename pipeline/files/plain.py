"""Text, code, logs and CSV."""

import html
import io
import json
import re
from collections.abc import Iterator
from urllib.parse import unquote

from pipeline.files.encoding import decoded

# Chinese as JSON, URLs and HTML write it, which a small local model cannot read.
_JSON_ESCAPES = re.compile(r"(?:\\u(?i:[4-9][0-9a-f]{3})){2,}")
_URL_ESCAPES = re.compile(r"(?:%e[4-9](?:%[89ab][0-9a-f]){2}){2,}", re.IGNORECASE)
_HTML_ESCAPES = re.compile(r"(?:&#(?:[1-4][0-9]{4}|x[4-9][0-9a-f]{3});){2,}", re.IGNORECASE)


def plain_lines(data: bytes) -> Iterator[str]:
    text = decoded(data)
    text = _JSON_ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), text)
    text = _URL_ESCAPES.sub(lambda run: unquote(run[0]), text)
    text = _HTML_ESCAPES.sub(lambda run: html.unescape(run[0]), text)
    return (line.removesuffix("\n") for line in io.StringIO(text, newline=None))
