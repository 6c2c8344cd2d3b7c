"""Verdicts on the command line, for a person or as JSON lines."""

import json
import sys

from bot.terminal.screen import Screen
from config.settings import Settings
from pipeline.guard.guard import Guard
from pipeline.policy.dry_run import dry_run
from pipeline.sluice import open_guard

# JSON spells one character in at most twelve bytes.
_BYTES_A_CHARACTER = 12
_MOST_HISTORY = 1000


async def check_text(settings: Settings, text: str) -> bool:
    limit, screen = settings.limits.message_characters, Screen()
    text = sys.stdin.read(limit + 1) if text == "-" else text
    if len(text) > limit:
        print(f"Error: the text is longer than {limit:,} characters.", file=sys.stderr)
        return False
    async with open_guard(settings) as guard:
        seen = await dry_run(guard, text)
    verdict = seen.verdict
    zone = "local" if seen.outbound is None else "cloud"
    screen.print(
        f"Level {verdict.level.name}: {zone}" + (f" ({verdict.doubt})" if verdict.doubt else ""), "bold"
    )
    if verdict.reasons:
        screen.print("Reasons: " + ", ".join(sorted(verdict.reasons)))
    for finding in verdict.findings:
        screen.print(f"  {finding.level.name}  {finding.kind:8} {finding.source:16} {finding.value}")
    screen.print(
        "Nothing would leave." if seen.outbound is None else f"The cloud would get:\n{seen.outbound}"
    )
    if seen.hand_over is not None:
        screen.print(f"With the switch at ask, this would be offered:\n{seen.hand_over}")
    return True


async def check_lines(settings: Settings) -> bool:
    """A bad line gets a row with `error`, and the rest go on. Returns whether all were good."""
    limit, all_good = settings.limits.message_characters, True
    async with open_guard(settings) as guard:
        lines = iter(lambda: sys.stdin.buffer.readline(limit * _BYTES_A_CHARACTER + 4096), b"")
        for number, line in enumerate(lines, 1):
            if line.strip():
                row = await _row(guard, line, limit)
                if "error" in row:
                    all_good = False
                    print(f"Error: line {number}: {row['error']}", file=sys.stderr)
                sys.stdout.buffer.write(
                    json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
                )
                sys.stdout.flush()
    return all_good


async def _row(guard: Guard, line: bytes, limit: int) -> dict[str, object]:
    def refused(case_id: object, error: str) -> dict[str, object]:
        return {
            "id": case_id,
            "level": None,
            "zone": "local",
            "outbound": None,
            "reasons": [],
            "handover": None,
            "findings": [],
            "ms": 0,
            "error": error,
        }

    if len(line) > limit * _BYTES_A_CHARACTER and not line.endswith(b"\n"):
        while (rest := sys.stdin.buffer.readline(1 << 20)) and not rest.endswith(b"\n"):
            pass
        return refused(None, f"the line is far longer than the limit of {limit:,} characters")
    try:
        case = json.loads(line)
    except (ValueError, RecursionError):
        return refused(None, "not one JSON object in UTF-8")
    if not isinstance(case, dict) or not isinstance(text := case.get("text"), str):
        return refused(case.get("id") if isinstance(case, dict) else None, 'no "text" string')
    history = case.get("history") or []
    if not isinstance(history, list) or not all(isinstance(each, str) for each in history):
        return refused(case.get("id"), '"history" is not a list of strings')
    if len(history) > _MOST_HISTORY:
        return refused(case.get("id"), f"the history has more than {_MOST_HISTORY} messages")
    if len(text) + sum(map(len, history)) > limit:
        return refused(case.get("id"), f"the text is longer than {limit:,} characters")
    seen = await dry_run(guard, text, history)
    return {
        "id": case.get("id"),
        "level": seen.verdict.level.name,
        "zone": "local" if seen.outbound is None else "cloud",
        "outbound": seen.outbound,
        "reasons": sorted(seen.verdict.reasons),
        "handover": seen.hand_over,
        "findings": [
            {
                "kind": each.kind,
                "level": each.level.name,
                "source": each.source,
                "start": each.start,
                "end": each.end,
            }
            for each in seen.verdict.findings
        ],
        "ms": round(seen.seconds * 1000, 2),
    }
