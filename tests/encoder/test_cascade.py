"""Which readings the large model is asked about, with stand-ins for both models."""

from unittest.mock import Mock

import numpy as np
import pytest

from pipeline.guard.encoder import cascade
from pipeline.guard.encoder.reading import LEVEL_OUTPUTS, TAG_OUTPUTS, TASK_OUTPUTS, Logits
from pipeline.guard.verdict import Level

NO = -12.0


def model(*, secret=NO, name=NO, calendar=NO, leans=NO):
    """Each argument is that answer's log odds."""
    level, task, tags = (np.full(sum(each), NO) for each in (LEVEL_OUTPUTS, TASK_OUTPUTS, TAG_OUTPUTS))
    level[Level.C] = task[0] = tags[0] = 0
    level[Level.A], tags[1], task[3], task[-1] = secret, name, calendar, leans
    return Mock(logits=Mock(return_value=Logits(level, task, tags[None])))


@pytest.mark.parametrize(
    ("small", "needs_large", "is_asked"),
    [
        (model(), cascade.message_needs_large, False),
        (model(secret=9, name=0), cascade.message_needs_large, False),
        (model(name=9), cascade.message_needs_large, False),
        (model(secret=-2), cascade.message_needs_large, True),
        (model(name=-2), cascade.message_needs_large, True),
        (model(calendar=0), cascade.message_needs_large, True),
        (model(secret=-2, name=-2), cascade.long_text_needs_large, False),
        (model(secret=1), cascade.long_text_needs_large, True),
        (model(leans=9), cascade.continuation_needs_large, False),
        (model(leans=-1), cascade.continuation_needs_large, True),
        (model(secret=9, name=9), cascade.hand_over_needs_large, True),
        (model(secret=9), cascade.hand_over_needs_large, False),
    ],
)
def test_the_large_model_reads_only_what_is_in_doubt(small, needs_large, is_asked):
    large = model()
    cascade.Cascade(small, large).read(None, needs_large)

    assert large.logits.called is is_asked


@pytest.mark.parametrize(("large", "is_secret"), [(model(secret=12), True), (model(secret=-9), False)])
def test_the_large_model_settles_a_doubt(large, is_secret):
    reading = cascade.Cascade(model(secret=-1), large).read(None, cascade.message_needs_large)

    assert reading.levels[Level.A] == pytest.approx(float(is_secret), abs=0.1)


def test_without_a_large_model_the_doubt_stands():
    reading = cascade.Cascade(model(secret=0), None).read(None, lambda _: True)

    assert reading.levels[Level.A] == pytest.approx(0.5, abs=0.01)
