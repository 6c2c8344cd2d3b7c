"""The process that reads files and runs queries.

Each job comes on stdin as a line of JSON and then `size` bytes. Each reply is a line with its size, and
then JSON. An empty reply only says that a step is done.
"""

import json
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, BinaryIO

from pipeline.files.formats import lines_of
from pipeline.files.outcome import Cause, Limits, Reading, Unreadable
from pipeline.files.query import pack, run_query

_GRACE_SECONDS = 5


def main() -> None:
    memory_bytes, seconds = map(int, sys.argv[1:])
    # A core dump would put the file on disk.
    _cap(resource.RLIMIT_CORE, 0)
    _cap(resource.RLIMIT_DATA, memory_bytes)
    # Libraries print to stdout, which would garble the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def step_done() -> None:
        # The alarm ends a child whose parent was killed.
        signal.alarm(seconds + _GRACE_SECONDS)
        _reply(replies, {})

    while line := sys.stdin.buffer.readline():
        job = json.loads(line)
        step_done()
        outcome = _outcome(job, sys.stdin.buffer.read(job["size"]), step_done)
        signal.alarm(0)
        _reply(replies, outcome | {"has_model": "rapidocr" in sys.modules or "ctranslate2" in sys.modules})


def _cap(kind: int, most: int) -> None:
    # Refused where the limit is lower already, and for memory on macOS.
    with suppress(ValueError):
        resource.setrlimit(kind, (most, most))


def _reply(replies: BinaryIO, reply: dict[str, Any]) -> None:
    body = json.dumps(reply, ensure_ascii=False).encode(errors="replace")
    replies.write(b"%d\n%b" % (len(body), body))
    replies.flush()


def _outcome(job: dict[str, Any], data: bytes, step_done: Callable[[], None]) -> dict[str, Any]:
    limits = Limits(**job["limits"])
    try:
        if "sql" in job:
            return run_query(job["sql"], json.loads(data), limits.characters, job["patterns"])
        return _read(job["name"], data, Reading(limits, step_done, job["speech_model"]))
    except Unreadable as unreadable:
        return {"cause": unreadable.cause}
    except MemoryError:
        return {"cause": Cause.TOO_MUCH_MEMORY}
    except ImportError:
        return {"cause": Cause.FAILED}
    except Exception as error:  # The parsers let through the errors of zip, zlib, XML and their own code.
        return {"cause": Cause.TOO_MUCH_MEMORY if "alloc" in str(error) else Cause.DAMAGED}


def _read(name: str, data: bytes, reading: Reading) -> dict[str, Any]:
    return {
        "text": _joined(lines_of(name, data, reading), reading.limits.characters),
        **{key: getattr(reading, key) for key in ("recognised_from", "unclear", "abridged", "picture")},
        "tables": list(map(asdict, reading.tables)),
        "rows": list(map(pack, reading.rows)),
    }


def _joined(lines: Iterable[str], most_characters: int) -> str:
    """Stops the parser as soon as there is too much."""
    kept, length = [], -1
    for line in lines:
        kept.append(line)
        if (length := length + len(line) + 1) > most_characters:
            raise Unreadable(Cause.TOO_LONG)
    text = "\n".join(kept).strip("\n")
    if not text.strip():
        raise Unreadable(Cause.EMPTY)
    return text


if __name__ == "__main__":
    main()
