import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.routing.fitting import split
from pipeline.routing.router import Need, WorkerStatus, route
from pipeline.tasks import CodegenTask, Constraints, LongformTask
from pipeline.text import estimate_tokens
from pipeline.workers.worker import Profile


def status(name, zone="cloud", context=100_000, rate=50, **profile):
    return WorkerStatus(Profile(name, zone, "m", name, context, 1000, 60, 1, rate, **profile), rate * 4, rate)


WORKERS = [
    status("local", "local", context=4000, rate=10),
    status("coder", strengths=frozenset({"codegen"}), output_price=20),
    status("cheap", output_price=1),
    status("fast", rate=500, output_price=10, context=8000),
    status("bilingual", strengths=frozenset({"chinese"}), output_price=5),
]


@pytest.mark.parametrize(
    ("need", "first", "reason"),
    [
        (Need("query", 50), "cheap", "cloud"),
        (Need("codegen", 50), "coder", "strong"),
        (Need("query", 50, chinese=True), "bilingual", "chinese"),
        (Need("query", 50, chosen="local"), "local", "chosen"),
        (Need("query", 50, Constraints(max_latency_ms=2000)), "fast", "cloud"),
        (Need("query", 50, Constraints(priority="high")), "fast", "cloud"),
        (Need("query", 50, Constraints(priority="low")), "local", "local"),
        (Need("query", 20_000, Constraints(priority="low")), "cheap", "cloud"),
        (Need("codegen", 50, Constraints(max_cost_usd=0.001)), "cheap", "cloud"),
    ],
)
def test_the_first_choice_and_its_reason(need, first, reason):
    choices = route(need, WORKERS)
    assert (choices[0].profile.name, len(choices)) == (first, len(WORKERS))
    assert reason in choices[0].reasons


def test_chinese_counts_for_more_than_its_length_in_english():
    assert estimate_tokens("字" * 100) >= 100 > 2 * estimate_tokens("a" * 100)


@settings(derandomize=True, deadline=None)
@given(st.text("ab \n。字🎉"), st.integers(2, 30))
def test_split_loses_nothing_and_keeps_to_its_size(text, tokens):
    parts = split(text, tokens)
    assert "".join(parts) == text
    assert all(estimate_tokens(part) <= tokens for part in parts)


def test_typed_results():
    code = CodegenTask(input={"spec": "add"}).result("Run `x`:\n```python\nprint(1)\n```\nDone.")
    assert (code.code, code.language) == ("print(1)\n", "python")
    essay = LongformTask(input={"topic": "tea", "min_words": 5}).result("烏龍 is tea")
    assert (essay.words, essay.long_enough) == (4, False)
