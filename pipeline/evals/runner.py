"""Takes a case through the guard, and through the workers if its answer is wanted."""

from dataclasses import replace

from config.routing import LimitSettings
from config.section import ConfigError
from pipeline.evals.results import Answered, Result
from pipeline.evals.suite import Case, Suite
from pipeline.guard.guard import Guard
from pipeline.policy.dry_run import dry_run
from pipeline.request import Request
from pipeline.sluice import Sluice


def check_lengths(suite: Suite, limits: LimitSettings) -> None:
    turns = [(each.id, turn.text) for each in suite.conversations for turn in each.turns]
    for name, text in [*((case.id, case.text) for case in suite.cases), *turns]:
        if len(text) > limits.message_characters:
            raise ConfigError(
                f"Case {name!r} is longer than the {limits.message_characters:,} characters "
                "that limits.message_characters allows."
            )


async def route(guard: Guard, case: Case) -> Result:
    """As in a fresh chat with the cloud on. Nothing is sent or stored."""
    seen = await dry_run(guard, case.text, offer=False)
    return Result(case, seen.verdict, seen.outbound, round(seen.seconds * 1000, 2))


async def route_and_answer(sluice: Sluice, case: Case, chat: str, user: str) -> Result:
    """The answer is a real request of `chat`, under its switch and in its ledger."""
    routed = await route(sluice.guard, case)
    answer = await sluice.responder.answer(Request(chat, user, case.text, history=()))
    trace = answer.trace
    return replace(routed, answer=Answered(answer.text, answer.refusal, trace.worker, trace.zone, trace.ms))
