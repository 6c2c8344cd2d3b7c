"""Coverage-guided fuzzing of the normaliser, the masker and the stream filter.

    pip install atheris
    python -m benchmarks.fuzz normaliser|masker|stream -max_total_time=60

A failure prints its traceback and saves its input as `crash-…`; pass that file to run it again.
"""

import sys
from collections.abc import Callable

import atheris

with atheris.instrument_imports(include=["pipeline"]):
    from config.guard import GuardSettings
    from pipeline.guard.glossary import Glossary
    from pipeline.guard.normalise import Folded, fold
    from pipeline.guard.placeholders import BLANK, blank_out
    from pipeline.guard.scanner import Scanner
    from pipeline.guard.term_index import skeleton
    from pipeline.guard.vault import Vault
    from pipeline.guard.verdict import Finding, Kind, Level
    from pipeline.policy.relay import RelayGate

SCANNER = Scanner(GuardSettings(), Glossary(None))
QUESTION = "0912-345-678, mei.lin@harbourtools.com, 密碼是Tiger#2291"
# Random bytes seldom spell these, and they are where the edges are.
FRAGMENTS = [
    "[", "]", "\\", "【", "_", " ", "\n", "-", ".", "\u200b", "\u0301", "🎉", "½", "ß", "王小明",
    "Al", "so", "7", "PERSON_1", "EMAIL_1", "PHONE_1", "[TERM_1]", "0912", "345", "６７８",
    "Tiger", "#2291", "密碼是", "pw is ", "**", "`", "<b>", "&#48;", "%39", r"\u738b", "](a)", "零九", "one ",
]  # fmt: skip

Source = atheris.FuzzedDataProvider


def some_text(source: Source) -> str:
    return "".join(
        source.PickValueInList(FRAGMENTS) if source.ConsumeBool() else source.ConsumeUnicode(2)
        for _ in range(source.ConsumeIntInRange(1, 16))
    )


def letters(text: str) -> str:
    return skeleton(fold(text)).replace(BLANK, "")


def normaliser(source: Source) -> None:
    text = some_text(source)
    folded = Folded(text)
    assert fold(folded.text) == folded.text
    for index, character in enumerate(folded.text):
        assert character in fold(folded.original_of(index, index + 1))
    done = 0
    for finding in SCANNER.scan(text):
        assert done <= finding.start < finding.end and text[finding.start : finding.end] == finding.value
        done = finding.end


def masker(source: Source) -> None:
    start, length, text = source.ConsumeIntInRange(0, 20), source.ConsumeIntInRange(1, 12), some_text(source)
    end = min(start + length, len(text))
    if start >= end:
        return
    vault = Vault()
    admitted = vault.admit(text, [Finding(start, end, text[start:end], Kind.TERM, Level.B, "encoder")])
    masked = Vault.loads(vault.dumps()).mask(admitted)
    before, after = blank_out(text), blank_out(masked)
    assert len(letters(after)) <= len(letters(before)) - len(letters(before[start:end]))
    assert vault.mask(masked) == masked


def stream(source: Source) -> None:
    vault, gate = Vault(), RelayGate(SCANNER, restore_names=source.ConsumeBool())
    vault.admit(QUESTION, SCANNER.scan(QUESTION))
    size, reply = source.ConsumeIntInRange(1, 8), some_text(source)
    flow, shown = gate.stream(vault), []
    for start in range(0, len(reply), size):
        flow.feed(reply[start : start + size])
        shown.append(flow.visible())
    for text in (*shown, gate.relay(reply, vault)):
        assert not any(finding.kind in (Kind.PHONE, Kind.SECRET) for finding in vault.find(text))


TARGETS: dict[str, Callable[[Source], None]] = {run.__name__: run for run in (normaliser, masker, stream)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    target = TARGETS[sys.argv.pop(1)]
    atheris.Setup(sys.argv, lambda data: target(Source(data)))
    atheris.Fuzz()
