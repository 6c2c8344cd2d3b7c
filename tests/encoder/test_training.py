import asyncio
import json
import subprocess
import sys
from collections import Counter
from random import Random

import numpy as np
import pytest

from benchmarks.judge import SUITES
from config.encoder import SHIPPED_ADAPTER
from pipeline.guard.encoder.adapter import Adapter
from pipeline.guard.encoder.tokens import Tokenizer
from pipeline.guard.verdict import Level, Reason
from training.examples import ExampleError, parse_example, read_examples
from training.train import CORPUS

LINES = "# ours\nB en query | ask «person:Dara» about it\nC zh-TW codegen+team | 寫個函式⏎用 Go\n"


@pytest.fixture(scope="module")
def corpus():
    return [example for path in sorted(CORPUS.rglob("*.txt")) for example in read_examples(path)]


def test_the_corpus_is_large_and_mixed(corpus):
    assert len({example.text for example in corpus}) >= 5000
    assert min(Counter(example.level for example in corpus).values()) > 1500
    assert len({example.language for example in corpus}) == 4


def test_no_evaluation_message_is_in_the_corpus(corpus):
    def letters(text):
        return "".join(filter(str.isalnum, text.casefold()))

    suites = b"\n".join(path.read_bytes().strip() for path in SUITES.glob("*.jsonl"))
    measured = {letters(json.loads(line)["text"]) for line in suites.splitlines()}

    assert not measured & {letters(example.text) for example in corpus}


@pytest.mark.parametrize(
    "saved",
    [
        LINES,
        "\ufeff" + LINES,
        LINES.replace("\n", "\r\n"),
        LINES.replace(" | ", "｜").replace(":", "："),
        LINES + "\n \n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "ours.txt").write_bytes(saved.encode())
    named, code = read_examples(tmp_path / "ours.txt")

    assert (named.level, named.text, list(named.private_spans())) == (
        Level.B,
        "ask Dara about it",
        [(4, 8, "person")],
    )
    assert (code.text, code.task.need_team) == ("寫個函式\n用 Go", True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"just a message", "expected `LEVEL"),
        (b"D en query | hi", "`D` is not one of"),
        (b"B en query | ask Dara", "needs a mark"),
        ("C en query | ask «person:Dara»".encode(), "no private string"),
        ("B en query | ask «person:Dara".encode(), "a mark is written"),
        (b"A:gossip en query | hi", "`gossip` is not one of"),
        (b"C:party en query | hi", "only an A message"),
        (b"C en query+leans | shorter", "needs an earlier message"),
        ("C en query | hi ⟫".encode(), "a message on each side"),
        ("C zh-TW query | 你好".encode("big5"), "not UTF-8"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "ours.txt").write_bytes(b"C en query | hello\n" + line)

    with pytest.raises(ExampleError, match=f"line 2: .*{cause}"):
        read_examples(tmp_path / "ours.txt")


def test_the_labels_of_a_line_describe_its_last_message():
    example = parse_example("C en query+leans | write to «org:Tarn» ⟫ warmer ⟫ offer «amount:5%»")

    assert (example.previous, example.text) == ("write to Tarn\nwarmer", "offer 5%")
    assert example.leans and not example.task.need_team
    assert not list(example.private_spans())


def test_a_line_without_reasons_rules_none_out():
    listed, plain = (parse_example(f"{level} en query | a bid") for level in ("A:party,business", "A"))

    assert listed.reasons == {Reason.PARTY, Reason.BUSINESS} == set(Reason) - listed.ruled_out
    assert not plain.reasons and not plain.ruled_out


def test_a_companys_examples_cannot_replace_the_shipped_adapter_by_accident(tmp_path):
    (tmp_path / "ours.txt").write_text(LINES, encoding="utf-8")
    command = [sys.executable, "-m", "training.train", tmp_path / "ours.txt"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)

    assert run.returncode == 2 and "name an --output" in run.stderr


def test_an_epoch_swaps_names_and_keeps_their_marks():
    pytest.importorskip("faker")
    from training.augment import Augmenter
    from training.pools import Pools

    examples = [parse_example("A en query | «person:Dara» is off sick")] * 50
    epoch = list(Augmenter(examples, Pools(Random(1))).epoch())

    assert len({each.text for each in epoch}) > 25
    assert all(each.level is Level.A and list(each.private_spans()) for each in epoch)


def test_the_converted_model_agrees_with_the_trained_one(base, encoder):
    torch = pytest.importorskip("torch")
    from pipeline.guard.encoder.convert import Checkpoint
    from training.batches import to_batches, to_row
    from training.model import Network

    network = Network(Checkpoint(base), torch.float32)
    network.load_state_dict(
        {name: torch.tensor(each) for name, each in Adapter.read(SHIPPED_ADAPTER).tensors.items()}
    )
    example = parse_example("B en query | ask «person:Dara» why the build is slow")
    [batch] = to_batches([to_row(example, Tokenizer(base), Random(1))], Random(1))
    with torch.no_grad():
        logits = network(batch.ids, batch.present)
    _, reading = asyncio.run(encoder.read(example.text))

    assert np.allclose(reading.kinds, logits.tags[0, 1:-1, :-1].softmax(-1)[:, 1:], atol=0.05)
    assert np.allclose(reading.intents, logits.task[0, :-2].softmax(-1), atol=0.05)
    assert reading.levels[Level.A] == pytest.approx(logits.level.softmax(-1)[0, Level.A].item(), abs=0.05)
