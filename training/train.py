"""Trains the judge's adapter and sets its thresholds: `python -m training.train --help`."""

import argparse
import asyncio
import hashlib
import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from config.encoder import LARGE_BASE, SHIPPED_ADAPTER, EncoderSettings
from config.environment import cache_folder
from config.section import ConfigError
from pipeline.guard.encoder.adapter import Adapter, Calibration
from pipeline.guard.encoder.cache import fetch_base
from pipeline.guard.encoder.judge import EncoderJudge
from training.calibrate import Case, calibrate, fault_rates
from training.examples import Example, ExampleError
from training.real_text import RealText, read_real_text
from training.sources import held_out_examples, own_source, read_files, rehearsal, shipped_sources

_EPOCHS_FROM_SCRATCH, _EPOCHS_FOR_OWN = 5, 3
_WITHOUT_REAL_TEXT = (
    "No --real-text folder was given, so the judge learns only from model-written examples. It will take "
    "more real prompts for private, and miss more names and health facts in real talk. See docs/judge.md."
)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("training").setLevel(logging.INFO)
    try:
        _run(_parse_options())
    except (ExampleError, ConfigError) as error:
        sys.exit(str(error))


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m training.train", description="Trains the judge's adapter."
    )
    add = parser.add_argument
    add("examples", nargs="*", type=Path, help="your own example files, learnt beside the shipped corpus")
    add(
        "--held-out",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="more examples to set thresholds on",
    )
    add("--output", type=Path, help="where the adapter goes; required with your own files")
    add("--real-text", type=Path, metavar="FOLDER", help="text that people wrote, as docs/judge.md describes")
    add("--base", default=EncoderSettings().base, help="the small model: a hub name, or a folder")
    add("--large-base", help=f"default: {LARGE_BASE}; but none where --base is a folder")
    add("--from-scratch", action="store_true", help="start from the base models, not the shipped adapter")
    add("--epochs", type=int, help=f"default: {_EPOCHS_FOR_OWN}, or {_EPOCHS_FROM_SCRATCH} from scratch")
    add("--seed", type=int, default=1)
    add("--check", action="store_true", help="read the files, count the examples and stop")
    options = parser.parse_args()
    # An adapter can betray what it learnt, so a company's must not land in the package by accident.
    if (options.examples or options.held_out) and not (options.output or options.check):
        parser.error("name an --output for an adapter trained on your own files")
    for given, shipped in ((options.base, EncoderSettings().base), (options.large_base, LARGE_BASE)):
        if given not in (shipped, None) and not (options.from_scratch or Path(given).is_dir()):
            parser.error("the shipped adapter fits only its own base models: add --from-scratch")
    return options


def _run(options: argparse.Namespace) -> None:
    own = read_files(options.examples)
    real = read_real_text(options.real_text) if options.real_text else RealText()
    sources = shipped_sources(real) if options.from_scratch else rehearsal(shipped_sources(real))
    sources += [own_source(own)] if own else []
    held_out = held_out_examples(real) + read_files(options.held_out)
    learnt = sum(len(source.examples) for source in sources)
    print(f"{learnt} examples to learn from, {len(held_out)} to set thresholds on")
    if options.from_scratch and not options.real_text:
        print(_WITHOUT_REAL_TEXT)
    if options.check:
        return
    output: Path = options.output or SHIPPED_ADAPTER
    output.parent.mkdir(parents=True, exist_ok=True)

    # Imported late, so that --check works without PyTorch.
    from training.epochs import Epochs
    from training.fit import Plan, fit

    models = _fetched(EncoderSettings(base=options.base, large_base=options.large_base))
    start = None if options.from_scratch else Adapter.read(SHIPPED_ADAPTER)
    epochs = options.epochs or (_EPOCHS_FROM_SCRATCH if options.from_scratch else _EPOCHS_FOR_OWN)
    data, run = Epochs(sources, real.words, Path(models.base), options.seed), _run_name(options, own)
    checkpoints = [output.with_suffix(f".{run}.{size}.checkpoint") for size in ("small", "large")]
    small, large = fit(data, Plan(Path(models.base), epochs, checkpoints[0], start and start.small)), None
    if models.large_base:
        large = fit(data, Plan(Path(models.large_base), epochs, checkpoints[1], start and start.large))
    adapter = Adapter(small, large, Calibration())
    cases = asyncio.run(_read_cases(held_out, adapter, models))
    calibration = calibrate(cases)
    replace(adapter, calibration=calibration).write(output)
    for checkpoint in checkpoints:
        checkpoint.unlink(missing_ok=True)
    for setting, thresholds in calibration:
        rates = ", ".join(f"{fault} {rate:.1%}" for fault, rate in fault_rates(cases, thresholds).items())
        print(f"{setting} ({thresholds}), held out, without rules: {rates}")
    print(f"Wrote {output}")


def _fetched(models: EncoderSettings) -> EncoderSettings:
    """With each model as a folder."""
    names = (models.base, models.large_base_in_use)
    small, large = (name and str(fetch_base(name, cache_folder()).absolute()) for name in names)
    return models.model_copy(update={"base": small, "large_base": large})


def _run_name(options: argparse.Namespace, own: Sequence[Example]) -> str:
    """Only the same command on the same examples may go on from a checkpoint."""
    run = repr((sorted(vars(options).items()), [(each.level, each.pieces) for each in own]))
    return hashlib.sha256(run.encode()).hexdigest()[:8]


async def _read_cases(examples: Sequence[Example], adapter: Adapter, models: EncoderSettings) -> list[Case]:
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "adapter.safetensors"
        adapter.write(path)
        judge = EncoderJudge.load(models.model_copy(update={"adapter": path}), Path(scratch))
        return [Case(example, *await judge.read(example.text)) for example in examples]


if __name__ == "__main__":
    main()
