from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.messages import Message
from pipeline.workers.answer import AnswerReader
from pipeline.workers.protocol import Prompt, Quirks, Retraction


def read(pieces, question="hello", quirks=None, model="small", reason="stop"):
    """The answer, and whether any text had to be taken back."""
    reader = AnswerReader(Prompt((Message("user", question),)), model, quirks or Quirks())
    chunks = [chunk for piece in pieces for chunk in reader.text(piece)]
    rest, usage = reader.end(reason, 1, 1)
    chunks += [*rest, usage]
    answer = ""
    for chunk in chunks:
        answer = "" if chunk == Retraction() else answer + chunk if isinstance(chunk, str) else answer
    return answer, Retraction() in chunks


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("<think>a</think> <think>b</think>\nyes", "yes"),
        ("\n<thinking>a</thinking>yes", "yes"),
        ("<think>never closed", ""),
        ("The user wants…\n</think>\n\nHello.", "Hello."),
        ("A greeting is due.</think>Hello.", "Hello."),
        ("</think>\n\nHello.", "Hello."),
        ("嗯，先想一想。\n</think>\n你好", "你好"),
        ("hm\n</think>\nClose it with\n</think>", "Close it with\n</think>"),
        ("use a <think> tag", None),
        ("Wrap it in <think> and </think>.", None),
        ("It ends at `</think>`.", None),
        ("```\n</think>\n```", None),
        ('{"tag": "</think>"}', None),
        ("Okay, no reasoning here", None),
        ("<th", None),
        ("1 < 2 </th", None),
    ],
)
@settings(derandomize=True, max_examples=25, deadline=None)
@given(cuts=st.sets(st.integers(0, 40)))
def test_reasoning_is_dropped_however_it_is_split(written, shown, cuts):
    at = [0, *sorted(cuts), None]
    pieces = [written[start:end] for start, end in pairwise(at)]
    assert read(pieces)[0] == (written if shown is None else shown)


def test_a_tag_that_the_user_asked_about_is_kept():
    assert read(["So </think> ends it."], "what is </think>?")[0] == "So </think> ends it."


def test_a_server_is_caught_unawares_once_at_most():
    quirks, pieces = Quirks(), ["Greet them.", "</think>", "Hello."]
    assert [read(pieces, quirks=quirks) for _ in range(2)] == [("Hello.", True), ("Hello.", False)]
    assert read(pieces, model="deepseek-r1:8b") == ("Hello.", False)
    assert read(["Greet them, and"], quirks=quirks, reason="length") == ("", False)
