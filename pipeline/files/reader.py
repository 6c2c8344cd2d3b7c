"""Reads attachments, and runs queries on their tables. Both happen on this machine, in child processes."""

import asyncio
import json
import logging
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from config.settings import Settings
from pipeline.files.formats import is_sound
from pipeline.files.outcome import DEEPEST_NESTING, Cause, Limits, Unreadable
from pipeline.files.processes import Children
from pipeline.files.speech_model import converted_folder, prepare
from pipeline.messages import Column, ReadFile, Table
from pipeline.request import Attachment, Refusal

log = logging.getLogger(__name__)
_MEGABYTE = 1 << 20
_LONGEST_RESULT = 2_000_000


class QueryFailed(Exception):
    """Its text is SQLite's, and may quote a cell."""


@dataclass(frozen=True, repr=False)
class Result:
    titles: list[str]
    rows: list[list[str | float | None]]
    cut: bool
    """More rows came than a reply can hold."""
    read: list[list[str]]
    """The table and the title of each column that the query used."""
    absent: list[str]
    """Those of the given patterns that no cell matches."""
    years: list[int]
    """Of the tables' dates."""


class FileReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        given = settings.limits
        self._limits = Limits(
            given.file_memory_megabytes * _MEGABYTE,
            given.message_characters,
            round(given.picture_megapixels * 1e6),
            given.scanned_pages,
            given.audio_minutes,
            given.table_cells,
        )
        self._children = Children(self._limits.memory_bytes, given.file_seconds)
        self._closed = threading.Event()
        self._can_see = bool(settings.vision_workers)

    async def aclose(self) -> None:
        self._closed.set()
        await self._children.close()

    async def read(self, attachment: Attachment, on_download: Callable[[], None] = lambda: None) -> ReadFile:
        """Raises a Refusal that names the cause. Calls `on_download` before a model is fetched."""
        limits = self._settings.limits
        try:
            return await self._read(attachment, on_download)
        except Unreadable as unreadable:
            raise Refusal(
                f"files.{unreadable.cause}",
                # The texts show the name as a code span, where Markdown means nothing.
                name=" ".join(attachment.name.replace("`", "'").split()),
                megabytes=f"{limits.file_megabytes:g}",
                characters=f"{limits.message_characters:,}",
                seconds=f"{limits.file_seconds:g}",
                megapixels=f"{limits.picture_megapixels:g}",
                pages=limits.scanned_pages,
                minutes=f"{limits.audio_minutes:g}",
                cells=f"{limits.table_cells:,}",
                levels=DEEPEST_NESTING,
            ) from None

    async def query(
        self, sql: str, tables: Sequence[tuple[Table, str]], patterns: Sequence[str] = ()
    ) -> Result:
        """Each table comes with its packed rows. `patterns` are for LIKE. Raises QueryFailed."""
        given = [
            {"name": table.name, "columns": [(each.title, each.kind) for each in table.columns], "rows": rows}
            for table, rows in tables
        ]
        job = {
            "sql": sql,
            "patterns": patterns,
            "limits": asdict(self._limits) | {"characters": _LONGEST_RESULT},
        }
        try:
            reply = await self._children.run("query", job, json.dumps(given).encode())
        except Unreadable as unreadable:
            raise QueryFailed(unreadable.cause.replace("_", " ")) from None
        if "error" in reply:
            raise QueryFailed(reply["error"])
        return Result(**reply)

    async def _read(self, attachment: Attachment, on_download: Callable[[], None]) -> ReadFile:
        if len(attachment.data) > self._settings.limits.file_megabytes * _MEGABYTE:
            raise Unreadable(Cause.TOO_LARGE)
        job = {"name": attachment.name, "limits": asdict(self._limits), "speech_model": None}
        if is_sound(attachment.data):
            reply = await self._transcribe(job, attachment.data, on_download)
        else:
            reply = await self._children.run("documents", job, attachment.data)
        if reply["picture"] and not self._can_see:
            raise Unreadable(Cause.NO_TEXT)
        for table in reply["tables"]:
            table.update(columns=tuple(Column(**each) for each in table["columns"]), id=uuid.uuid4().hex)
        tables = tuple(Table(**each) for each in reply.pop("tables"))
        return ReadFile(attachment.name, tables=tables, rows=tuple(reply.pop("rows")), **reply)

    async def _transcribe(
        self, job: dict[str, Any], data: bytes, on_download: Callable[[], None]
    ) -> dict[str, Any]:
        folder = converted_folder(self._settings.speech_model, self._settings.cache_dir)
        if not folder.is_dir():
            try:
                # A file that is too long or damaged is refused without waiting for the model.
                return await self._children.run("speech", job, data)
            except Unreadable as unreadable:
                if unreadable.cause != Cause.NO_SPEECH_MODEL:
                    raise
            on_download()
            folder = await self._prepare_speech_model()
        return await self._children.run("speech", job | {"speech_model": str(folder)}, data)

    async def _prepare_speech_model(self) -> Path:
        settings = self._settings
        try:
            return await asyncio.to_thread(prepare, settings.speech_model, settings.cache_dir, self._closed)
        except Exception as error:  # The hub's client passes on the errors of several libraries.
            log.error(
                "Cannot fetch or convert the speech model. Check `speech_model`, the network and the disk",
                extra={"error": type(error).__name__},
            )
            raise Unreadable(Cause.NO_SPEECH_MODEL) from None
