import json
import subprocess
import sys
from collections import Counter
from random import Random
from unittest.mock import Mock

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from benchmarks.judge_sets import SUITES
from config.encoder import SHIPPED_ADAPTER, EncoderSettings
from config.environment import cache_folder
from pipeline.guard.encoder.adapter import Adapter
from pipeline.guard.encoder.cache import converted_model
from pipeline.guard.encoder.cascade import Model
from pipeline.guard.encoder.reading import Logits, to_reading
from pipeline.guard.encoder.tokens import VOCABULARY_FILE, Tokenizer
from pipeline.guard.verdict import Level, Reason
from training.examples import ExampleError, parse_example, read_examples
from training.real_text import read_real_text
from training.rows import UNKNOWN, to_row
from training.sources import CORPUS, Source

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
    cases = [json.loads(line) for line in suites.splitlines()]
    measured = {letters(case["text"]) for case in cases if "text" in case}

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


def test_training_from_scratch_says_what_it_lacks_without_real_text():
    command = [sys.executable, "-m", "training.train", "--from-scratch", "--check"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "No --real-text folder" in run.stdout


def test_blind_sources_of_real_text_are_not_learnt(tmp_path):
    slots = [{"mark": "person", "words": 2, "case": "lower"}]
    row = json.dumps({"text": "hi «person»!", "lang": "en", "kind": "names", "slots": slots}) + "\n"
    for source in ("wnut17", "chat"):
        (tmp_path / f"{source}.jsonl").write_text(3 * row)
    real = read_real_text(tmp_path)

    assert (list(real.blind), list(real.learnt), len(real.held_out)) == (["wnut17"], ["chat"], 1)
    assert [(each.level, each.text) for each in real.held_out] == [(Level.B, "hi dara quill!")]


@pytest.mark.parametrize(("other_line", "answer"), [("", UNKNOWN), ("C en query | pay «amount:$5»", 0)])
def test_a_file_with_no_amount_mark_teaches_nothing_about_its_numbers(tmp_path, base, other_line, answer):
    (tmp_path / "ours.txt").write_text(f"C en query | 4000\n{other_line}", encoding="utf-8")
    row = to_row(read_examples(tmp_path / "ours.txt")[0], Tokenizer(base), Random(1))

    assert {amount for _, _, amount, *_ in row.tags} == {answer}


def test_an_epoch_swaps_names_and_keeps_their_marks():
    pytest.importorskip("faker")
    from training.augment import Augmenter
    from training.pools import Pools

    examples = [parse_example("A:personal en query | «person:Dara» is off sick")] * 50
    epoch = list(Augmenter(examples, Pools(Random(1))).varied(examples))

    assert len({each.text for each in epoch}) > 25
    assert all(each.level is Level.A for each in epoch)
    assert all(list(each.private_spans()) or "[person_1]" in each.text.lower() for each in epoch)


def test_the_converted_model_agrees_with_the_trained_one(base):
    torch = pytest.importorskip("torch")
    from pipeline.guard.encoder.checkpoint import Checkpoint
    from training.batches import Batch, to_batch
    from training.model import Network

    weights = Adapter.read(SHIPPED_ADAPTER).small
    network = Network(Checkpoint(base, weights.centres))
    network.load(weights)
    lines = ("C en query | what is a mutex", "B en query+leans | it is slow ⟫ ask «person:Dara»⏎why")
    rows = [to_row(parse_example(line), Tokenizer(base), Random(1)) for line in lines]
    batch = Batch(*map(torch.from_numpy, to_batch([rows])))
    with torch.no_grad():
        level, task, tags = (each[0].numpy() for each in network(batch))
    trained = to_reading(Logits(level[1], task[1], tags[(batch.own & (batch.messages == 1))[0]][:-1]))
    model = Model(converted_model(EncoderSettings().base, weights, cache_folder()), weights)
    converted = to_reading(model.logits(rows[1].window))

    for output in ("levels", "intents", "leans", "kinds", "amounts"):
        assert np.allclose(getattr(converted, output), getattr(trained, output), atol=0.05)


def test_a_stopped_run_goes_on_to_the_same_adapter(tmp_path, tiny_base, monkeypatch):
    from training import fit
    from training.epochs import Epochs

    examples = [parse_example(line) for line in LINES.splitlines()[1:]]
    data = Epochs([Source(examples, 8)], {}, tiny_base, seed=1)
    unbroken, resumed = (fit.Plan(tiny_base, 2, tmp_path / name) for name in ("unbroken", "resumed"))
    monkeypatch.setattr(fit, "_PARTS_PER_ROUND", 1)
    expected = fit.fit(data, unbroken)
    first, second = data.rows(0), data.rows(1)
    monkeypatch.setattr(data, "rows", Mock(side_effect=[first, first, KeyboardInterrupt, first, second]))
    with pytest.raises(KeyboardInterrupt):
        fit.fit(data, resumed)
    finished = fit.fit(data, resumed)

    assert [call.args for call in data.rows.call_args_list] == [(0,), (0,), (1,), (0,), (1,)]
    assert expected.tensors["mix.up"].any()
    assert np.allclose(finished.tensors["mix.up"], expected.tensors["mix.up"])


@pytest.fixture
def tiny_base(tmp_path, base):
    """The first layer of the base model, eight wide."""
    pytest.importorskip("torch")
    folder = tmp_path / "tiny"
    folder.mkdir()
    (folder / VOCABULARY_FILE).symlink_to(base / VOCABULARY_FILE)
    config = json.loads((base / "config.json").read_bytes())
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config | sizes))
    with safe_open(base / "model.safetensors", "numpy") as file:
        names = file.keys()
        whole = {
            name: file.get_tensor(name) for name in names if name.startswith(("embed", "encoder.layer.0"))
        }
    cut = {
        name: each[..., :8] if name.endswith("embeddings.weight") else each[..., :8][:8]
        for name, each in whole.items()
    }
    save_file({name: each.copy() for name, each in cut.items()}, folder / "model.safetensors")
    return folder
