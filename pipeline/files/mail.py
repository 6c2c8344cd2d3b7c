"""Saved mail: its header, its body and its attachments."""

import base64
import email
import email.policy
import re
from collections.abc import Callable, Iterable, Iterator
from email.message import EmailMessage
from typing import Any

import webencodings

from pipeline.files.encoding import decoded
from pipeline.files.html import html_lines
from pipeline.files.outcome import DEEPEST_NESTING, Cause, Unreadable

ReadAttachment = Callable[[str, bytes, int], Iterable[str]]
"""Takes a name, the bytes, and how deeply they are nested."""

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_ENCODING = "Content-Transfer-Encoding"
_ENCODED_PART = re.compile(rf"^{_ENCODING}: *base64", re.IGNORECASE | re.MULTILINE)
"""In a body, it is what remains of a broken structure. The guard could not read it, and a cloud could."""
_LOGO_BYTES = 8192
_NEXT_IN_MAILBOX = re.compile(rb"^From \S+ .*\d{4}.*\n", re.MULTILINE)
_OUTLOOK_MESSAGE = "__substg1.0_3701000D"


def eml_lines(data: bytes, depth: int, read: ReadAttachment) -> Iterator[str]:
    for each in _NEXT_IN_MAILBOX.split(data) if data.startswith(b"From ") else [data]:
        yield from _message_lines(email.message_from_bytes(each, policy=email.policy.default), depth, read)


def _message_lines(message: EmailMessage, depth: int, read: ReadAttachment) -> Iterator[str]:
    _check_depth(depth)
    for name, raw in message.raw_items():
        if name.title() in _HEADERS:
            # Some programs put Big5 or GBK into a header as it is.
            written = raw if raw.isascii() else decoded(raw.encode(errors="surrogateescape"))
            yield f"{name.title()}: {_readable(written)}"
    yield ""
    yield from _part_lines(message, depth, read)


def _readable(header: str) -> str:
    # Mail that says GB2312 or Big5 uses the larger sets that browsers mean by those names.
    header = re.sub(r"(?i)=\?gb2312\?", "=?gb18030?", re.sub(r"(?i)=\?big5\?", "=?cp950?", header))
    # As free text, since the parser of addresses gives up on many real ones.
    return str(email.policy.default.header_fetch_parse("Subject", header))


def _part_lines(part: Any, depth: int, read: ReadAttachment) -> Iterator[str]:
    kind, name = part.get_content_type(), part.get_filename()
    if encoding := part.get(_ENCODING):
        # After as much as a space, the library would leave the part encoded.
        part.replace_header(_ENCODING, encoding.cte)
    if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
        raise Unreadable(Cause.ENCRYPTED)
    if kind.startswith("multipart/") and not part.is_multipart():
        raise Unreadable(Cause.DAMAGED)
    if kind == "message/rfc822":
        yield "[Attached mail]"
        inner = part.get_payload(0)
        # Against the standard, some programs encode an attached mail as a whole.
        if encoding and encoding.cte == "base64" and not inner.keys():
            yield from eml_lines(base64.b64decode(inner.get_payload()), depth + 1, read)
        else:
            yield from _message_lines(inner, depth + 1, read)
    elif kind == "multipart/alternative":
        forms = list(part.iter_parts())
        invitations = [each for each in forms if each.get_content_type() == "text/calendar"]
        # The last form with any text is the richest: the plain one has lost 10⁶ and the columns of tables.
        bodies = (list(_part_lines(each, depth, read)) for each in reversed(forms) if each not in invitations)
        yield from next(filter(any, bodies), ())
        for each in invitations:
            yield from _part_lines(each, depth, read)
    elif part.is_multipart():
        for each in part.get_payload():
            yield from _part_lines(each, depth, read)
    elif kind in ("text/plain", "text/html") and not name:
        data, charset = part.get_payload(decode=True), part.get_content_charset() or "us-ascii"
        is_named = charset != "us-ascii" and webencodings.lookup(charset)
        text = webencodings.decode(data, charset)[0] if is_named else decoded(data)
        if _ENCODED_PART.search(text):
            raise Unreadable(Cause.DAMAGED)
        yield from html_lines(text) if kind == "text/html" else text.splitlines()
    elif kind != "text/css" and "signature" not in kind:
        data = part.get_payload(decode=True)
        if not (kind.startswith("image/") and not part.is_attachment() and len(data) < _LOGO_BYTES):
            yield from read(name or kind, data, depth + 1)


def msg_lines(data: bytes, depth: int, read: ReadAttachment) -> Iterator[str]:
    from oxmsg import Message

    return _outlook_lines(Message.load(data), depth, read)


def _outlook_lines(message: Any, depth: int, read: ReadAttachment) -> Iterator[str]:
    _check_depth(depth)
    recipients = ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
    header = {"From": message.sender, "To": recipients, "Date": message.sent_date, "Subject": message.subject}
    yield from (f"{name}: {_readable(str(value))}" for name, value in header.items() if value)
    yield ""
    yield from html_lines(message.html_body) if message.html_body else (message.body or "").splitlines()
    for attachment in message.attachments:
        name = attachment.file_name or "mail"
        if attachment.file_bytes is not None:
            yield from read(name, attachment.file_bytes, depth + 1)
        elif inner := next(
            (each for each in attachment._storage.storages if each.name == _OUTLOOK_MESSAGE), None
        ):
            yield "[Attached mail]"
            yield from _outlook_lines(_attached_message(inner), depth + 1, read)
        else:
            yield f"[Attachment {name} was not read]"


def _attached_message(storage: Any) -> Any:
    """The library reads only the outer message, whose table of properties has a longer header."""
    from dataclasses import replace

    from oxmsg import Message

    streams = tuple(
        replace(each, bytes_=each.bytes_[:24] + bytes(8) + each.bytes_[24:])
        if each.name == "__properties_version1.0"
        else each
        for each in storage.streams
    )
    return Message(replace(storage, streams=streams))


def _check_depth(depth: int) -> None:
    if depth > DEEPEST_NESTING:
        raise Unreadable(Cause.TOO_DEEP)
