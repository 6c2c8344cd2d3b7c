"""Downloads a model from Hugging Face. Importing this is slow, so only set-up does."""

import asyncio
import io
import threading
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils.tqdm import tqdm

from config.section import ConfigError
from pipeline.progress import Report, step
from pipeline.workers.embedded.source import NotOnHub, Source

_REFUSALS = (401, 403, 404, 451)


async def download(source: Source, folder: Path) -> list[Path]:
    stop = threading.Event()
    try:
        with step(f"Downloading {source.title}") as report:
            return await asyncio.to_thread(_download, source, folder, _reporter(report, stop))
    except ConfigError:
        raise
    except Exception as error:  # The hub client lets its transports' own errors through.
        raise _explain(source, error) from None
    finally:
        stop.set()


def _download(source: Source, folder: Path, bar: type[tqdm]) -> list[Path]:
    return [
        Path(hf_hub_download(source.repository, name, local_dir=folder, tqdm_class=bar))
        for name in source.choose(list_repo_files(source.repository))
    ]


def _reporter(report: Report, stop: threading.Event) -> type[tqdm]:
    class Reporter(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            if stop.is_set():  # The only way to end the download's thread on Ctrl-C.
                raise InterruptedError
            super().update(n)
            if self.total:
                report(self.n / self.total)

    return Reporter


def _explain(source: Source, error: Exception) -> ConfigError:
    if isinstance(error, HFValidationError):
        return ConfigError(f"{source.name} is neither a folder nor a hub name such as owner/model.")
    if isinstance(error, HfHubHTTPError) and error.response.status_code in _REFUSALS:
        return NotOnHub(
            f"The hub refuses {source.name} (HTTP {error.response.status_code}). "
            "Check the name, and set HF_TOKEN if the model is gated."
        )
    return ConfigError(
        f"Cannot download {source.name} ({type(error).__name__}). Check the network and the disk, "
        "or set embedded.model to a local folder."
    )
