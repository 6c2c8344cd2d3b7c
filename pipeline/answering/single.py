"""One answer from one worker. A text that none can read at once is split, and the results combined."""

from dataclasses import replace

from pipeline.answering.parallel import in_parallel
from pipeline.messages import Message
from pipeline.policy.job import Job
from pipeline.prompts import instruction
from pipeline.routing.call import Call, Completion, NoAnswer
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.routing.fitting import safe_to_cut, split
from pipeline.routing.router import Choice, prompt_room
from pipeline.text import estimate_tokens

_SMALLEST_PART_TOKENS = 64
_END_TOKENS = 150
_PARTS_AT_ONCE = 4


class AskFirst(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__("a long local job")
        self.seconds = seconds


def question_call(job: Job, purpose: str = "answer", role: str = "") -> Call:
    return Call(
        purpose,
        f"{job.system} {role}".strip(),
        (job.message,),
        temperature=job.request.temperature,
        max_tokens=job.request.max_tokens,
    )


class Answerer:
    def __init__(self, dispatcher: WorkerDispatcher, ask_first_seconds: float) -> None:
        self._dispatcher = dispatcher
        self._ask_first_seconds = ask_first_seconds

    def ask_first_if_long(self, job: Job, choice: Choice, calls: int = 1) -> None:
        seconds = choice.seconds * calls
        if choice.profile.zone == "local" and seconds > self._ask_first_seconds and not job.may_take_long:
            raise AskFirst(seconds)

    async def answer(self, job: Job, call: Call) -> Completion:
        """For a call whose one message is the text."""
        if not (choices := self._dispatcher.usable(job, call)):
            raise NoAnswer
        self.ask_first_if_long(job, choices[0])
        try:
            return await self._dispatcher.run(job, call)
        except NoAnswer as failure:
            profile = failure.too_long_for
            if profile is None:
                raise
        text = await safe_to_cut(job, call.messages[0].content)
        tokens = min(prompt_room(profile) - estimate_tokens(call.system), estimate_tokens(text))
        while (tokens := tokens * 2 // 3) >= _SMALLEST_PART_TOKENS:
            for choice in choices:
                if choice.profile == profile:
                    self.ask_first_if_long(job, choice)
            try:
                return await self._in_parts(job, replace(call, prefer=profile.name), text, tokens)
            except NoAnswer as failure:
                profile = failure.too_long_for
                if profile is None:
                    raise
                tokens = min(tokens * 3 // 4, prompt_room(profile))
        raise NoAnswer(profile)

    async def _in_parts(self, job: Job, call: Call, text: str, tokens: int) -> Completion:
        pieces = split(text, min(_END_TOKENS, tokens // 8))
        ends = f"Start of the message:\n{pieces[0]}\n\nEnd of the message:\n{''.join(pieces[-2:])}"

        def step(purpose: str, body: str, *, last: bool = False) -> Call:
            return replace(
                call,
                purpose=call.purpose if last else purpose,
                system=f"{call.system} {instruction(purpose)}",
                messages=(Message("user", f"{ends}\n\n{body}"),),
                with_history=last,
                shown=last and call.shown,
                # At most half a part each, so that every round of combining has less to read.
                max_tokens=call.max_tokens if last else tokens // 2,
            )

        async def results_for(purpose: str, parts: list[str]) -> str:
            bodies = {
                f"{n}/{len(parts)}": f"Part {n} of {len(parts)}:\n{part}" for n, part in enumerate(parts, 1)
            }
            work = {name: self._dispatcher.run(job, step(purpose, body)) for name, body in bodies.items()}
            done = await in_parallel(job, work, at_once=_PARTS_AT_ONCE, all_or_none=True)
            results = [await self._dispatcher.adopt(job, result) for result in done.values()]
            return await safe_to_cut(job, "\n\n".join(results))

        parts = split(text, tokens)
        results = await results_for("part", parts)
        while (size := estimate_tokens(results)) > tokens:
            results = await results_for("combine", split(results, tokens))
            if estimate_tokens(results) >= size:
                raise NoAnswer
        completion = await self._dispatcher.run(job, step("combine", f"Results:\n{results}", last=True))
        job.notice("reply.split", parts=len(parts))
        return completion
