"""Fetches a message's files from Telegram, or from the disk of a self-hosted Bot API server."""

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from bot.chat.messages import Document
from bot.chat.retry import back_off
from bot.telegram.api import BotApi, Flooded, Rejected, Unavailable
from config.settings import Settings
from pipeline.request import Attachment, Refusal

log = logging.getLogger(__name__)
_MOST_FILES = 10
_TELEGRAM_MEGABYTES = 20
_TRIES = 5


async def fetch_all(api: BotApi, settings: Settings, documents: Sequence[Document]) -> tuple[Attachment, ...]:
    """Raises a Refusal that names the cause, before any download where that is known."""
    megabytes = min(settings.limits.file_megabytes, _TELEGRAM_MEGABYTES)
    if len(documents) > _MOST_FILES:
        raise Refusal("too_many_files", most=_MOST_FILES)
    for document in documents:
        _check_size(document, document.size, megabytes)
    return tuple([await _fetch(api, each, megabytes, settings.telegram.files_dir) for each in documents])


async def _fetch(api: BotApi, document: Document, megabytes: float, files_dir: Path | None) -> Attachment:
    waits, path = back_off(5), ""
    for _ in range(_TRIES):
        try:
            file = await api.call("getFile", file_id=document.file_id)
            _check_size(document, file.get("file_size", 0), megabytes)
            path = file.get("file_path", "")
            data = await asyncio.to_thread(_read_from_disk, path, api.token, files_dir, megabytes)
            data = await api.download(path) if data is None else data
            _check_size(document, len(data), megabytes)
            return Attachment(document.name, data, document.is_own_voice)
        except Unavailable as failure:
            await asyncio.sleep(failure.seconds if isinstance(failure, Flooded) else next(waits))
        except Rejected:
            if path:
                log.warning("the Bot API server serves no files: let Sluice read `telegram.files_dir`")
            break
    raise Refusal("download_failed", name=document.name)


def _read_from_disk(file_path: str, token: str, files_dir: Path | None, megabytes: float) -> bytes | None:
    """A self-hosted server serves no files. It keeps them in a folder named after the bot's token.

    It names a file by its whole path if it runs with --local, and else from that folder on.
    Nothing outside that folder is read, whatever path the server names.
    """
    parts = PurePosixPath(file_path).parts
    # Where a file system allows no colon, the server writes a tilde.
    for name in (token, token.replace(":", "~")):
        start = parts.index(name) + 1 if name in parts else 0
        if not files_dir and not (start and file_path.startswith("/")):
            continue
        folder = files_dir / name if files_dir else Path(*parts[:start])
        try:
            path = folder.joinpath(*parts[start:]).resolve(strict=True)
            if path.is_relative_to(folder.resolve()) and path.is_file():
                with path.open("rb") as file:
                    return file.read(int(megabytes * (1 << 20)) + 1)
        except (OSError, ValueError):
            continue
    return None


def _check_size(document: Document, size: int, megabytes: float) -> None:
    if size > megabytes * (1 << 20):
        raise Refusal("file_too_large", name=document.name, megabytes=f"{megabytes:g}")
