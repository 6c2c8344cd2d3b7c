"""Excerpts of Sluice's own source, as examples of harmless code."""

from pathlib import Path

from pipeline.guard.verdict import Level
from training.examples import Example, Piece

_ROOT = Path(__file__).parent.parent
# Not the guard's, the tools' or the tests', whose comments and strings quote private-looking examples.
_FOLDERS = ("bot", "pipeline/store", "pipeline/workers", "pipeline/routing", "pipeline/files", "systemd")
_SUFFIXES = (".py", ".sql", ".html", ".css", ".js", ".service")
_LINES = 16


def source_excerpts() -> list[Example]:
    excerpts = []
    for path in sorted(path for folder in _FOLDERS for path in (_ROOT / folder).rglob("*")):
        if path.suffix in _SUFFIXES:
            lines = path.read_text(encoding="utf-8").splitlines()
            texts = ("\n".join(lines[first : first + _LINES]) for first in range(0, len(lines), _LINES))
            excerpts += [Example(Level.C, "en", None, (Piece(text),)) for text in texts if text.strip()]
    return excerpts
