"""Prepares a tool's output for a model and for a chat: cleaned, redacted, shortened and escaped."""

import json
import re
from typing import Any

from pipeline.guard.cleaning import clean
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import SEALED_KINDS
from pipeline.policy.job import Job
from pipeline.text import off_loop_if_long

_MARKUP = re.compile(r"[\\*`~|<$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(")
# These enclose literal text. `str.split` takes them for white space, so `literal` strips them from data.
_OPEN, _CLOSE = "\x1e", "\x1f"
_LITERAL = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}\n]*)|{_CLOSE}")


def literal(text: str) -> str:
    """Marks one line that Markdown must show as it is, so that nothing in a confirmation can hide."""
    return _OPEN + " ".join(text.split()) + _CLOSE


async def redact(scanner: Scanner, job: Job, text: str) -> str:
    """Plain text, with placeholders for phones, ID numbers and credentials."""
    return _LITERAL.sub(lambda match: match[1] or "", await _redacted(scanner, job, text))


async def redact_markdown(scanner: Scanner, job: Job, text: str) -> str:
    # Escaping comes last: a backslash inside a secret would hide it from the scanner.
    sealed = await _redacted(scanner, job, text)
    return _LITERAL.sub(lambda match: _MARKUP.sub(r"\\\g<0>", match[1] or ""), sealed)


async def _redacted(scanner: Scanner, job: Job, text: str) -> str:
    findings = await off_loop_if_long(scanner.scan, text)
    # Learned, not admitted: the asker did not type these names, so replies must still mask customers.
    job.vault.learn(each for each in findings if each.kind not in SEALED_KINDS)
    sealed = [each for each in findings if each.kind in SEALED_KINDS]
    return await off_loop_if_long(lambda text: job.vault.admit(text, sealed), text)


ROWS = 5
_LONGEST_RESULT = 2000
_FOLDED = 160


def cleaned(result: object) -> object:
    """Cleans each string and key. Once written as JSON, a control character would be an escape."""
    if isinstance(result, dict):
        return {clean(key): cleaned(each) for key, each in result.items()}
    if isinstance(result, list):
        return [cleaned(each) for each in result]
    return clean(result) if isinstance(result, str) else result


def compact(result: object) -> str:
    """Never empty, since a model that sees nothing makes something up."""
    if result in (None, "", [], {}):
        result = {"rows": [], "total": 0}
    elif not isinstance(result, dict | list):
        result = {"result": result}
    return json.dumps(_cut(result), ensure_ascii=False, separators=(",", ":"))


def shortened(text: str) -> str:
    """Call it after redacting: the scanner would not find half a secret."""
    return text if len(text) <= _LONGEST_RESULT else text[:_LONGEST_RESULT] + "…"


def folded(result: object, text: str) -> str:
    """One line in the place of an older result. `text` is how the model saw it."""
    if isinstance(result, list) and len(result) > ROWS:
        return f"{len(result)} rows, left out here"
    return text if len(text) <= _FOLDED else text[:_FOLDED] + "…"


def as_lines(result: object) -> str:
    """A Markdown list, for when code shows a result or a call's arguments."""
    if isinstance(result, dict):
        return "\n".join("- " + literal(f"{key}: {_inline(each)}") for key, each in result.items())
    rows = result if isinstance(result, list) else [result]
    lines = [f"- {literal(_inline(row))}" for row in rows[:ROWS] if row not in (None, "")]
    return "\n".join([*lines, f"- … ({ROWS}/{len(rows)})"] if len(rows) > ROWS else lines)


def _inline(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cut(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cut(each) for key, each in value.items()}
    if isinstance(value, list):
        rows = [_cut(each) for each in value[:ROWS]]
        return {"rows": rows, "total": len(value)} if len(value) > ROWS else rows
    return value
