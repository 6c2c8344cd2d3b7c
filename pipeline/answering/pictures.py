"""A picture with no text is shown to a local model that can see. Pixels never go to a cloud."""

from dataclasses import replace

from pipeline.answering.single import question_call
from pipeline.messages import Message, Picture, ReadFile
from pipeline.policy.job import Draft, Job
from pipeline.routing.call import NoAnswer
from pipeline.routing.dispatcher import WorkerDispatcher


def pictures_of(job: Job) -> list[Picture]:
    """Those of the message, or else of the nearest turn that it continues."""
    for turn in (job.turn, *job.leaned_on(job.turn.leans_on)):
        files = (part for part in turn.typed.parts if isinstance(part, ReadFile))
        if pictures := [Picture(file.picture) for file in files if file.picture]:
            return pictures
    return []


async def look_at(
    job: Job, pictures: list[Picture], dispatcher: WorkerDispatcher, workers: list[str]
) -> Draft:
    message = Message("user", [*pictures, *job.message.parts])
    call = replace(question_call(job), messages=(message,), local_only=True, shown=True)
    for worker in workers:
        try:
            completion = await dispatcher.run(job, replace(call, only=worker))
        except NoAnswer:
            continue
        return Draft(completion.text, completion.worker)
    raise NoAnswer
