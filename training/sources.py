"""What training learns from, how often, and what it sets the thresholds on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.guard.verdict import Level
from training.examples import Example, read_examples
from training.own_source import source_excerpts
from training.real_text import RealText

CORPUS = Path(__file__).parent / "corpus"
HELD_OUT = ("agency.txt", "bicycles.txt", "energy.txt", "telecom.txt")
# How often an epoch draws an example, by its folder. The firms' files are many, and much alike.
_DRAWS = {"corpus": 0.6, "hard": 0.8, "machine": 3, "pastes": 3} | dict.fromkeys(
    ("context", "documents", "everyday"), 1.4
)
# No source of real text may outweigh the others by its size alone.
_MOST_REAL_ROWS = 550
_SOURCE_EXCERPTS = 120
# A company's examples count this often, beside this many others to keep what was learnt before.
_OWN_REPEATS, _REHEARSED = 3, 4000


@dataclass(frozen=True)
class Source:
    examples: Sequence[Example]
    per_epoch: int
    """How many each epoch draws. With more than there are, each is drawn several times."""


def read_files(paths: Iterable[Path]) -> list[Example]:
    return [example for path in paths for example in read_examples(path)]


def held_out_examples(real: RealText) -> list[Example]:
    return read_files(CORPUS / name for name in HELD_OUT) + real.held_out


def shipped_sources(real: RealText) -> list[Source]:
    sources = []
    for path in sorted(CORPUS.rglob("*.txt")):
        if path.name not in HELD_OUT:
            examples = read_examples(path)
            sources.append(Source(examples, round(len(examples) * _DRAWS[path.parent.name])))
    sources.append(Source(source_excerpts(), _SOURCE_EXCERPTS))
    for examples in real.learnt.values():
        private = [each for each in examples if each.level is not Level.C]
        harmless = [each for each in examples if each.level is Level.C]
        sources += [Source(private, len(private)), Source(harmless, min(len(harmless), _MOST_REAL_ROWS))]
    return [source for source in sources if source.examples]


def own_source(examples: Sequence[Example]) -> Source:
    return Source(examples, _OWN_REPEATS * len(examples))


def rehearsal(sources: Sequence[Source]) -> list[Source]:
    """A sample of the sources, enough that an adapter which learns something new does not forget them."""
    share = min(_REHEARSED / sum(source.per_epoch for source in sources), 1)
    return [Source(source.examples, round(source.per_epoch * share)) for source in sources]
