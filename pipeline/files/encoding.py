"""Bytes as text, for attachments and the glossary alike."""

import html
import io
import json
import re
from collections.abc import Iterator
from urllib.parse import unquote

import chardetng_py
import webencodings

from pipeline.files.outcome import Cause, Unreadable

# Chinese as JSON, URLs and HTML write it, which a small local model cannot read.
_JSON_ESCAPES = re.compile(r"(?:\\u(?i:[4-9][0-9a-f]{3})){2,}")
_URL_ESCAPES = re.compile(r"(?:%e[4-9](?:%[89ab][0-9a-f]){2}){2,}", re.IGNORECASE)
_HTML_ESCAPES = re.compile(r"(?:&#(?:[1-4][0-9]{4}|x[4-9][0-9a-f]{3});){2,}", re.IGNORECASE)


def decoded(data: bytes) -> str:
    """As a browser reads it: by the byte-order mark, or else in the encoding that chardetng names."""
    # Thai is the one encoding that the two libraries name differently.
    encoding = chardetng_py.detect(data, allow_utf8=True).replace("cp874", "windows-874")
    try:
        text: str = webencodings.decode(data, encoding, errors="strict")[0]
    except UnicodeDecodeError:
        raise Unreadable(Cause.ENCODING) from None
    return text


def plain_lines(data: bytes) -> Iterator[str]:
    """Of text, code, logs and CSV."""
    text = decoded(data)
    text = _JSON_ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), text)
    text = _URL_ESCAPES.sub(lambda run: unquote(run[0]), text)
    text = _HTML_ESCAPES.sub(lambda run: html.unescape(run[0]), text)
    return (line.removesuffix("\n") for line in io.StringIO(text, newline=None))
