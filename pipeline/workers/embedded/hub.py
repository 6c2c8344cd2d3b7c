"""Downloads a model from Hugging Face. Importing this is slow, so only set-up does."""

import asyncio
import threading
from pathlib import Path

from huggingface_hub import list_repo_files
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from config.section import ConfigError
from pipeline.progress import download_from_hub
from pipeline.workers.embedded.source import NotOnHub, Source

_REFUSALS = (401, 403, 404, 451)


async def download(source: Source, folder: Path) -> list[Path]:
    stop = threading.Event()  # The only way to end the download's thread on Ctrl-C.
    try:
        names = source.choose(await asyncio.to_thread(list_repo_files, source.repository))
        title = f"the local model {source.title}"
        return await asyncio.to_thread(
            download_from_hub, title, source.repository, names, stop, local_dir=folder
        )
    except ConfigError:
        raise
    except Exception as error:  # The hub client lets its transports' own errors through.
        raise _explain(source, error) from None
    finally:
        stop.set()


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
