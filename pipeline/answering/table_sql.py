"""What a model is told of a table, and how its reply becomes a query."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pipeline.answering.table_question import spelled_number
from pipeline.files.reader import QueryFailed
from pipeline.files.values import read_number
from pipeline.guard import placeholders
from pipeline.guard.normalise import fold
from pipeline.guard.vault import Vault
from pipeline.messages import Column, Table
from pipeline.text import HAN, HAN_RANGE

_TYPES = {"text": "TEXT", "number": "REAL", "percent": "FRACTION", "date": "DATE"}
_SHARE = re.compile(r"[折成趴點点%％]|per ?cent|points?|bps|cents|pence", re.IGNORECASE)
_FENCED = re.compile(r"```[a-zA-Z]*\n(.*?)(?:```|$)", re.DOTALL)
_START = re.compile(
    r"(?:^|(?<=[:`]))[ \t]*(?:SELECT\b|WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\(.*\)\s*)?AS\s*\()",
    re.I | re.MULTILINE,
)
_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|--.*|/\*.*?\*/|;|\n\s*\n(?=[A-Z][a-z]|[^\x00-\x7f])|\[\w+\]"""
)
_BEFORE_A_VALUE = re.compile(r"(?:[=<>]|\bLIKE|\bTHEN|\bELSE|\bstrftime\(|\bIN ?\([^()]*)\s*$", re.IGNORECASE)
# SQLite rounds one count divided by another down, and an empty cell is NULL, which is neither `=` nor `<>`
# a text. The first line passes over strings, names and comments.
_PITFALL = re.compile(
    r"'(?:[^']|'')*'|`[^`]*`|--.*|/\*.*?\*/"
    r"|(?P<divided>/(?=[\s(]*(?:NULLIF\(|SELECT\s+)?COUNT\())"
    r"|(?<=`)\s*(?:(?P<blank>=\s*''(?!'))|(?P<unlike><>|!=)\s*(?='[^']))",
    re.IGNORECASE,
)
_REPAIRS = {"divided": "* 1.0 /", "blank": " IS NULL", "unlike": " IS NOT "}
_PIECE = re.compile(rf"[{HAN_RANGE}]|[^\W{HAN_RANGE}]+")
_STEM = 4
_DECLINED = re.compile(r"\W*NONE\b", re.IGNORECASE)


def named_for_sql(tables: Sequence[Table]) -> list[Table]:
    if len(tables) == 1:
        return [replace(tables[0], name="data")]
    names: list[str] = []
    for table in tables:
        name = " ".join(re.sub(r"""["`]|^sqlite_""", " ", table.name, flags=re.IGNORECASE).split()) or "data"
        while name.lower() in map(str.lower, names):
            name += f" {len(names) + 1}"
        names.append(name)
    return [replace(table, name=name) for table, name in zip(tables, names, strict=True)]


def describe(tables: Sequence[Table], question: str | None = None) -> str:
    """With a question, lists the values of a column such as a status. They come from rows, so stay local."""

    def column(each: Column) -> str:
        is_listed = question is not None and any(_may_mean(question, value) for value in each.values)
        values = f" CHECK IN ({', '.join(map(literal, each.values))})" if is_listed else ""
        return f'"{each.title}" {_TYPES[each.kind]}{values}'

    return "\n".join(
        f'CREATE TABLE "{each.name}" ({", ".join(map(column, each.columns))});' for each in tables
    )


def _may_mean(question: str, value: str) -> bool:
    """Shown values that the question does not touch, a small model filters on them all the same."""
    question, value = fold(question), fold(value)
    if bool(HAN.search(question)) != bool(HAN.search(value)):
        return True  # It takes a translation to tell.
    return any(piece[:_STEM] in question for piece in _PIECE.findall(value))


def declines(reply: str) -> bool:
    return bool(_DECLINED.match(reply))


def query_in(reply: str) -> str | None:
    """The first statement, without the fence, JSON or prose that a model may put around it."""
    if fenced := _FENCED.search(reply):
        reply = fenced[1]
    with suppress(ValueError, AttributeError):
        reply = "\n".join(each for each in json.loads(reply).values() if isinstance(each, str))
    if not (start := _START.search(reply)):
        return None
    sql = reply[start.start() :]
    ends = (token.start() for token in _TOKEN.finditer(sql) if token[0] == ";" or token[0].startswith("\n"))
    sql = sql[: next(ends, len(sql))].strip()
    return sql.removesuffix("`") if sql.count("`") % 2 else sql


def runnable(sql: str, vault: Vault, tables: Sequence[Table]) -> str:
    """With real values for its placeholders, each as one literal or name, whatever characters it holds."""
    titles = {column.title.lower() for table in tables for column in table.columns}

    def rewritten(token: re.Match[str]) -> str:
        text, quote = token[0], token[0][0]
        if quote == "[" and placeholders.ANY_STYLE.fullmatch(text):
            value = vault.restore(text)
            return _number(text, value) or (f"`{value}`" if value.lower() in titles else literal(value))
        if quote not in "'\"`":
            return text
        written = text[1:-1].replace(quote * 2, quote)
        value = vault.restore(written)
        is_value = value.lower() not in titles and _BEFORE_A_VALUE.search(sql[: token.start()][-200:])
        if quote == "'" or (quote == '"' and is_value and not sql.startswith(".", token.end())):
            return _number(written, value) or literal(value)
        # In double quotes, SQLite would take a misspelt title for a string, and go on.
        return f"`{value.replace('`', '``')}`"

    return _PITFALL.sub(
        lambda found: _REPAIRS.get(found.lastgroup or "", found[0]), _TOKEN.sub(rewritten, sql)
    )


def _number(placeholder: str, value: str) -> str | None:
    """Raises QueryFailed for an amount with no one value: as a string, it would compare without an error."""
    if not re.fullmatch(r"\[AMOUNT_\d+\]", placeholder):
        return None
    if readings := read_number(value.strip()):
        return f"({readings.second if readings.first is None else readings.first})"
    if _SHARE.search(value) or (number := spelled_number(value)) is None:
        raise QueryFailed("an amount is not a plain number")
    return f"({number})"


def literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
