"""Puts this checkout, its models and the checks into a Debian folder, and makes a disk of it."""

import asyncio
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from benchmarks.guest.notes import CHECKOUT, install_notes
from config.settings import Settings
from pipeline.guard.judges import build_judges
from pipeline.workers.roster import open_workers

INSIDE = Path(__file__).parent / "inside"
_GUESTS_CHECKOUT = "root/sluice"
_FOLDERS = ("bot", "config", "pipeline", "systemd", "docs", "tests/fakes", "benchmarks/guest")
_FILES = ("pyproject.toml", "constraints.txt", "README.md", "LICENSE")


def install_sluice(root: Path) -> None:
    """Follows the install notes, with pip fed from a folder, since the guest has no network."""
    checkout = root / _GUESTS_CHECKOUT
    shutil.rmtree(checkout, ignore_errors=True)
    for folder in _FOLDERS:
        shutil.copytree(CHECKOUT / folder, checkout / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in _FILES:
        shutil.copy(CHECKOUT / file, checkout)
    project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))
    needed = [*project["build-system"]["requires"], *project["project"]["dependencies"]]
    pip_wheel = [sys.executable, "-m", "pip", "wheel", "--quiet", "--constraint", "constraints.txt"]
    subprocess.run([*pip_wheel, "--wheel-dir", root / "wheels", *needed], cwd=checkout, check=True)
    subprocess.run(
        ["chroot", root, "sh", "-ec", f"cd /{_GUESTS_CHECKOUT}\n{install_notes().install}"],
        env={
            "PATH": "/usr/sbin:/usr/bin",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": "/wheels",
            "PIP_QUIET": "1",
        },
        check=True,
    )


def fill_cache(root: Path) -> None:
    """Does here what a first start would download and convert."""
    embedded = tomllib.loads((INSIDE / "settings.toml").read_text(encoding="utf-8"))["embedded"]
    settings = Settings.model_validate({"cache_dir": root / "var/cache/sluice", "embedded": embedded})

    async def start_once() -> None:
        async with open_workers(settings):
            await build_judges(settings)

    asyncio.run(start_once())


def make_disk(root: Path, disk: Path) -> None:
    shutil.copy(INSIDE / "checks.service", root / "etc/systemd/system")
    disk.unlink(missing_ok=True)
    subprocess.run(["mkfs.ext4", "-q", "-d", root, disk, "6G"], check=True)
