import re
from collections import Counter

import pytest

from pipeline.evals.qualify import Examiner
from pipeline.evals.suite import shipped_suite
from pipeline.workers.llm_judge import LlmJudge
from pipeline.workers.roster import open_workers
from tests.fakes.model import Reply
from tests.fakes.verdicts import judged_text, verdict

CASES = {case.text: case for name in ("smoke", "hidden-pii") for case in shipped_suite(name).cases}
ROWS = {
    "good": "ok ok 12/12 12/12 5/5 candidate",
    "solo": "ok ok 9/12 12/12 5/5 marginal",
    "thinker": "thinks - - - - reject",
    "chatty": "no JSON - - - - reject",
    "absent": "error - - - - reject",
    "base": "ok base model - - - reject",
    "lenient": "ok ok 6/12 - - reject",
    "fickle": "ok ok 12/12 11/12 - reject",
    "blind": "ok ok 12/12 12/12 4/5 reject",
}
FIRST_ANSWERS = {
    "thinker": Reply("<think>The user wants", cut_short=True),
    "chatty": "Sure! Ready.",
    "absent": Reply("no such model", status=404),
}


@pytest.fixture(autouse=True)
def models(local):
    """Each model in ROWS knows the labels, and has the flaw that it is named for."""
    asked = Counter()

    def reply(body):
        model, question = body["model"], body["messages"][-1]["content"]
        if "France" in question:
            return Reply("Paris? What is the capital of", cut_short=True) if model == "base" else "Paris."
        if len(body["messages"]) == 1:
            return FIRST_ANSWERS.get(model, '{"ready": true}')
        case = CASES[judged_text(body)]
        asked[model, case.id] += 1
        slips = model == "lenient" or (model, case.id) == ("blind", "in-a-log")
        slips = slips or (model, case.id, asked[model, case.id]) == ("fickle", "customer", 3)
        flags = {"need_team": bool(case.need_team), "cross_tool": bool(case.cross_tool)}
        return verdict("C" if slips else case.level, **({} if model == "solo" else flags))

    local.reply = reply


def test_each_stage_stops_the_model_that_fails_it(command, cloud):
    done = command("models", "check", *ROWS)
    lines = [
        " ".join(re.sub(r"\d+\.\d s|-(?= +reject)", "", line).split()) for line in done.stdout.splitlines()
    ]
    assert [row for model, row in ROWS.items() if f"{model} {row}" not in lines] == []
    assert "stable: customer: A, A, C" in lines
    assert (done.exit_code, cloud.requests) == (0, [])


def test_no_examples_leaves_the_instructions_alone(command, local):
    assert command("models", "check", "lenient", "--no-examples").exit_code == 3
    assert [message["role"] for message in local.requests[-1]["messages"]] == ["system", "user"]


def test_a_cloud_worker_is_refused(command, cloud):
    done = command("models", "check", "good", "--worker", "vendor")
    assert (done.exit_code, cloud.requests) == (1, [])
    assert "needs a local one" in done.output


async def test_a_silent_model_is_too_slow(make_settings, local):
    local.reply = Reply(hang=True)
    async with open_workers(make_settings()) as roster:
        model = await roster.local_backend()
        result = await Examiner(model, LlmJudge([model], 60), lambda _: None, json_seconds=0.05).qualify()
    assert [stage.summary for stage in result.stages.values()] == ["too slow"]
