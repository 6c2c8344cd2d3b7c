"""A bubblewrap sandbox that starts empty. An agent sees the system's programs and its own, no more."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from config.environment import config_folder
from config.section import Section
from config.settings import Settings, find_config_file

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group"),
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates"),
    *("/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/crypto-policies"),
)
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
_BESIDE_BIN = ("bin", "lib", "lib64", "pyvenv.cfg")
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
    *("--dir", "/home/agent", "--setenv", "HOME", "/home/agent", "--unsetenv", "TMPDIR"),
    *("--dir", "/home/agent/empty", "--chdir", "/home/agent/empty"),
)


@dataclass(frozen=True)
class Sandbox:
    bwrap: str
    readable: tuple[Path, ...]
    private: tuple[Path, ...]
    """Masked even where they lie inside something readable."""

    @classmethod
    def find(cls, settings: Settings, readable: Sequence[Path]) -> Self | None:
        bwrap = shutil.which("bwrap")
        # A company's own certificate authority, without which the agent cannot reach its vendor.
        certificates = [Path(path) for name in CERTIFICATE_VARIABLES if (path := os.environ.get(name))]
        return cls(bwrap, (*readable, *certificates), _private_paths(settings)) if bwrap else None

    def around(self, command: Sequence[str]) -> list[str]:
        """`command[0]` is an absolute path."""
        scripts = [Path(word) for word in command[1:] if _is_script(word)]
        wanted = {*map(Path, _SYSTEM), *_installation(Path(command[0])), *scripts, *self.readable}
        present = {Path(os.path.normpath(path)) for path in wanted if path.exists()}
        shown = sorted(path for path in present if present.isdisjoint(path.parents))
        binds = [word for path in shown for word in ("--ro-bind", str(path), str(path))]
        return [self.bwrap, *_ISOLATION, *binds, *self._masks(shown), "--", *command]

    def _masks(self, shown: list[Path]) -> Iterator[str]:
        # Deepest first: what lies in a masked folder can no longer be mounted over.
        for private in sorted({path.resolve() for path in self.private if path.exists()}, reverse=True):
            for path in shown:
                if private.is_relative_to(path.resolve()):
                    inside = str(path / private.relative_to(path.resolve()))
                    yield from ("--tmpfs", inside) if private.is_dir() else ("--ro-bind", os.devnull, inside)


def _private_paths(settings: Settings) -> tuple[Path, ...]:
    usual = (
        find_config_file(None),
        config_folder(),
        "/usr/local/etc",
        os.environ.get("CREDENTIALS_DIRECTORY"),
    )
    paths = [Path(path) for path in (settings.file, *usual) if path]
    for server in settings.tools.mcp.values():  # Their scripts and data files.
        paths += filter(os.path.isfile, (server.folder / word for word in (server.command or [])[1:]))
    named = (value for name, value in settings if name not in ("workers", "tools"))
    return (*paths, *_paths_in(list(named)))


def _paths_in(value: object) -> Iterator[Path]:
    """Every path in the settings, so that a new setting is hidden without being listed here."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Section):
        yield from _paths_in(list(vars(value).values()))
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(each)


def _is_script(argument: str) -> bool:
    return argument.startswith("/") and os.access(argument, os.R_OK) and Path(argument).is_file()


def _installation(program: Path) -> Iterator[Path]:
    """What a program needs to start: its links, its interpreter, and the libraries beside its `bin`."""
    for start in (program, *_interpreter(program)):
        for path in _links(start):
            yield path
            if path.parent.name == "bin":
                yield from (path.parent.parent / name for name in _BESIDE_BIN)


def _interpreter(program: Path) -> list[Path]:
    with program.open("rb") as stream:
        first_line = stream.readline(256)
    words = os.fsdecode(first_line[2:]).split() if first_line.startswith(b"#!") else []
    return [Path(found) for word in words[:2] if (found := shutil.which(word))]


def _links(path: Path) -> Iterator[Path]:
    yield path
    if path.is_symlink():
        yield from _links(Path(os.path.normpath(path.parent.resolve() / path.readlink())))
