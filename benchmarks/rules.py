"""What the rules find with no judge and no glossary, on two public data sets and on installed source files.

python -m benchmarks.rules FOLDER     (it holds arena-hard-half.jsonl and presidio-synth.json)
"""

import json
import random
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path

from config.guard import GuardSettings
from pipeline.guard.glossary import Glossary
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import Level

SOUGHT = (
    "CREDIT_CARD", "IBAN_CODE", "US_SSN", "US_DRIVER_LICENSE", "EMAIL_ADDRESS",
    "PHONE_NUMBER", "STREET_ADDRESS",
)  # fmt: skip
NEITHER_WAY = ("IP_ADDRESS", "ZIP_CODE")


def source_files(count: int = 500) -> list[Path]:
    paths = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    return random.Random(1).sample([path for path in paths if path.stat().st_size > 1_000], count)


def main(folder: Path) -> None:
    scan = Scanner(GuardSettings(), Glossary(None)).scan
    flagged: dict[str, list[bool]] = defaultdict(list)
    for sentence in json.loads((folder / "presidio-synth.json").read_bytes()):
        kinds = {span["entity_type"] for span in sentence["spans"]}
        row_names = kinds.intersection(SOUGHT) or (["none of these"] if kinds.isdisjoint(NEITHER_WAY) else [])
        for name in row_names:
            flagged[f"presidio-synth: {name}"].append(bool(scan(sentence["full_text"])))
    prompts = (folder / "arena-hard-half.jsonl").read_bytes().splitlines()
    flagged["arena-hard"] = [bool(scan(json.loads(line)["text"])) for line in prompts]
    for path in source_files():
        findings = scan(path.read_text(errors="replace")[:20_000])
        flagged["source files"].append(bool(findings))
        flagged["source files: level A"].append(any(each.level is Level.A for each in findings))
    print("| Texts | With a finding |\n|---|--:|")
    for name, results in sorted(flagged.items()):
        print(f"| {name} | {sum(results)} of {len(results)} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
