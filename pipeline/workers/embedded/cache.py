"""The embedded runtime's folder, which several Sluice processes may share."""

import asyncio
import fcntl
import json
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from config.section import ConfigError
from pipeline.progress import step


class Cache:
    def __init__(self, cache_dir: Path) -> None:
        self.root = cache_dir / "embedded"
        self.store = self.root / "models"

    def downloads(self, model: str) -> Path:
        return self.root / "downloads" / model

    def is_ready(self, name: str) -> bool:
        """Set-up that was interrupted leaves no mark, and so is done again."""
        return (self.root / "ready" / name).exists()

    def mark_ready(self, name: str) -> None:
        (self.root / "ready").mkdir(exist_ok=True)
        (self.root / "ready" / name).touch()

    def has_model(self, model: str) -> bool:
        return self.is_ready(model) and any(self.store.glob(f"manifests/*/*/{model}/latest"))

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            lock = (self.root / "lock").open("w")
        except OSError as error:
            raise ConfigError(f"Cannot write to {self.root}: {error.strerror}. Set cache_dir.") from None
        with lock:
            if not _try_lock(lock.fileno()):
                with step("Waiting for another Sluice to finish its set-up"):
                    while not _try_lock(lock.fileno()):
                        await asyncio.sleep(0.2)
            yield

    def tidy(self, model: str) -> None:
        """Drops what an import leaves behind, several times the model's size. Needs the lock."""
        shutil.rmtree(self.downloads(model), ignore_errors=True)
        manifests = [json.loads(file.read_bytes()) for file in self.store.glob("manifests/*/*/*/*")]
        layers = [layer for manifest in manifests for layer in (manifest["config"], *manifest["layers"])]
        used = {layer["digest"].replace(":", "-") for layer in layers}
        for blob in self.store.glob("blobs/*"):
            if blob.is_file() and blob.name not in used:
                blob.unlink()


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
