"""Bytes as text, for attachments and the glossary alike."""

import chardetng_py
import webencodings

from pipeline.files.outcome import Cause, Unreadable


def decoded(data: bytes) -> str:
    """As a browser reads it: by the byte-order mark, or else in the encoding that chardetng names."""
    # Thai is the one encoding that the two libraries name differently.
    encoding = chardetng_py.detect(data, allow_utf8=True).replace("cp874", "windows-874")
    try:
        text: str = webencodings.decode(data, encoding, errors="strict")[0]
    except UnicodeDecodeError:
        raise Unreadable(Cause.ENCODING) from None
    return text
