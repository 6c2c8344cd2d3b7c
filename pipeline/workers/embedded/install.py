"""Finds Ollama, or installs it from conda-forge into the cache."""

import asyncio
import shutil
import sys
from pathlib import Path

from config.section import ConfigError
from pipeline.progress import step
from pipeline.workers.embedded.cache import Cache

# Pinned: conda-forge's 0.24.0 crashes when it loads a model.
VERSION = "0.20.7"
_PREFIX = f"ollama-{VERSION}"


def find_ollama(cache: Cache, *, use_path: bool) -> Path | None:
    if use_path and (found := shutil.which("ollama")):
        return Path(found)
    program = _own_ollama(cache)
    return program if cache.is_ready(_PREFIX) and program.exists() else None


async def install_ollama(cache: Cache) -> Path:
    async with cache.locked():
        if not find_ollama(cache, use_path=False):
            with step(f"Installing Ollama {VERSION} from conda-forge"):
                await _install(cache)
            cache.mark_ready(_PREFIX)
    return _own_ollama(cache)


def _own_ollama(cache: Cache) -> Path:
    return cache.root / _PREFIX / "bin" / "ollama"


async def _install(cache: Cache) -> None:
    import rattler

    prefix, packages = cache.root / _PREFIX, cache.root / "conda"
    await asyncio.to_thread(shutil.rmtree, prefix, ignore_errors=True)
    # Linux's other builds bring gigabytes of CUDA. A GPU is served by an Ollama on PATH.
    build = "cpu*" if sys.platform == "linux" else "*"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"ollama =={VERSION} {build}"],
            gateway=rattler.Gateway(cache_dir=packages),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=packages, show_progress=False)
    except Exception as error:  # rattler's errors share no base class.
        raise ConfigError(
            f"Cannot install Ollama from conda-forge ({type(error).__name__}). "
            "Check the network and the disk, or install Ollama yourself so that it is on PATH."
        ) from None
