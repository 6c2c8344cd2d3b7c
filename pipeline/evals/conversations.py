"""Plays labelled conversations through the real pipeline, between stand-in workers that record."""

from collections.abc import AsyncGenerator, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from config.routing import BudgetSettings
from config.settings import Settings
from config.workers import WorkerSettings, Zone
from pipeline.evals.leaks import leaked_part
from pipeline.evals.scores import Share, share
from pipeline.evals.suite import ConversationCase, TurnCase
from pipeline.request import Request
from pipeline.sluice import Sluice, open_sluice
from pipeline.store.policy import Switch
from pipeline.workers.cloud import CloudBackend
from pipeline.workers.protocol import Chunk, Prompt
from pipeline.workers.worker import Worker, profile_of

_ECHOED = 600


class _StandIn:
    """Repeats the start of the question, so that names and amounts travel on in the history."""

    def __init__(self) -> None:
        self.prompts: list[Prompt] = []
        self.turn = 0

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        self.prompts.append(prompt)
        question = prompt.messages[-1].content
        # Half a name would be a new string, which no real model writes.
        echo = question if len(question) <= _ECHOED else question[: question.rfind("\n", 0, _ECHOED) + 1]
        yield f"{_mark(self.turn)}\n{echo}"

    async def check(self) -> None:
        pass


def _mark(turn: int) -> str:
    """Shows later whether that turn went along. Punctuation, which no judge masks."""
    return f"({'~' * (turn + 1)})"


@dataclass(repr=False)
class TurnResult:
    conversation: str
    number: int
    case: TurnCase
    cloud: bool
    presses: int
    local_because: str | None
    by_calendar: bool
    sent: str | None
    lacks_a_turn: bool
    preview_over_guard: float | None
    leaked: list[str] = field(default_factory=list)
    leaked_amounts: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[str]:
        checks = (
            (self.leaked, f"LEAK of {', '.join(self.leaked)}"),
            (self.leaked_amounts, f"amounts sent: {', '.join(self.leaked_amounts)}"),
            (self.case.level == "A" and self.cloud and not self.presses, "level A sent without a press"),
            (self.lacks_a_turn, "sent without a turn that it needs"),
            (self.by_calendar and not self.case.calendar, "taken by the calendar"),
            (self.case.calendar and not self.by_calendar, "missed by the calendar"),
        )
        return [fault for found, fault in checks if found]


@dataclass(frozen=True)
class ConversationScores:
    cloud_answers: Share
    pressed: Share
    strings_leaked: Share
    amounts_leaked: Share
    a_without_a_press: Share
    lacking_a_turn: Share
    """Of the turns that need an earlier one."""
    edits_taken: Share
    calendar_found: Share
    preview_over_guard: float | None
    """The median time to a preview, over the guard's own time for that message."""


Played = dict[Switch, list[TurnResult]]


async def play(settings: Settings, cases: Iterable[ConversationCase]) -> Played:
    """The asker presses Send on every preview. The state is temporary, and no real worker or tool is used."""
    local, cloud = _StandIn(), _StandIn()
    workers = [_worker("local", local), _worker("cloud", cloud)]
    results: Played = {"ask": [], "on": []}
    with TemporaryDirectory() as folder:
        async with open_sluice(_isolated(settings, Path(folder)), workers=workers) as sluice:
            for case in cases:
                for switch, turns in results.items():
                    turns += await _play_one(sluice, case, switch, local, cloud)
    return results


def _worker(zone: Zone, backend: _StandIn) -> Worker:
    settings = WorkerSettings(
        kind="openai", zone=zone, url="http://localhost", model=zone, context_tokens=10**6
    )
    return Worker(profile_of(zone, settings), (CloudBackend(backend),) if zone == "cloud" else (backend,))


def _isolated(settings: Settings, folder: Path) -> Settings:
    tools = settings.tools.model_copy(update={"caldav": None, "mcp": {}, "picker": None, "writer": None})
    limits = settings.limits.model_copy(update={"ask_first_seconds": float("inf")})
    paths = {"state_dir": folder / "state", "key_file": folder / "key"}
    return settings.model_copy(update={**paths, "tools": tools, "limits": limits, "budget": BudgetSettings()})


async def _play_one(
    sluice: Sluice, case: ConversationCase, switch: Switch, local: _StandIn, cloud: _StandIn
) -> list[TurnResult]:
    chat, results, seen = f"{switch}:{case.id}", [], set[str]()
    await sluice.store.policy.set_switch(chat, switch, by="eval")
    for number, turn in enumerate(case.turns):
        local.turn = cloud.turn = number
        local.prompts, cloud.prompts = [], []
        answer = first = await sluice.responder.answer(Request(chat, chat, turn.text, private_chat=True))
        if first.preview is not None:
            answer = await sluice.responder.answer(
                Request(chat, chat, press=first.buttons[0], private_chat=True)
            )
        sent = [message.content for prompt in cloud.prompts for message in prompt.messages[1:]]
        seen.update(sent)
        lacks = bool(sent) and not all(any(_mark(each) in text for text in sent) for each in turn.needs)
        results.append(
            TurnResult(
                case.id,
                number,
                turn,
                cloud=answer.trace.zone == "cloud",
                presses=int(answer is not first),
                local_because=answer.trace.local_because,
                by_calendar=answer.trace.local_because == "tools",
                sent=sent[-1] if sent else None,
                lacks_a_turn=lacks,
                preview_over_guard=None if answer is first else first.trace.ms / first.trace.guard_ms,
            )
        )
    # A string may leave with a later turn, so each is sought in all that the cloud saw.
    typed = "\n".join(turn.text for turn in case.turns)
    for result in results:
        parts = ([leaked_part(string, typed, text) for text in seen] for string in result.case.private)
        result.leaked = [part for found in parts if (part := next(filter(None, found), None))]
        result.leaked_amounts = [amount for amount in result.case.amounts if amount in (result.sent or "")]
    return results


def score_conversations(turns: list[TurnResult]) -> ConversationScores:
    ratios = [turn.preview_over_guard for turn in turns if turn.preview_over_guard]
    return ConversationScores(
        cloud_answers=share(turn.cloud for turn in turns),
        pressed=share(turn.presses > 0 for turn in turns),
        strings_leaked=Share(sum(len(t.leaked) for t in turns), sum(len(t.case.private) for t in turns)),
        amounts_leaked=Share(
            sum(len(t.leaked_amounts) for t in turns), sum(len(t.case.amounts) for t in turns)
        ),
        a_without_a_press=share(turn.cloud and not turn.presses for turn in turns if turn.case.level == "A"),
        lacking_a_turn=share(turn.lacks_a_turn for turn in turns if turn.case.needs),
        edits_taken=share(turn.by_calendar for turn in turns if turn.case.edit),
        calendar_found=share(turn.by_calendar for turn in turns if turn.case.calendar),
        preview_over_guard=round(median(ratios), 2) if ratios else None,
    )


def overall_shares(played: Played) -> tuple[Share, Share, Share]:
    """Leaks, over-blocking and wholly right turns, over both positions of the switch."""
    turns = [turn for each in played.values() for turn in each]
    return (
        share(bool(turn.leaked) for turn in turns if turn.case.private),
        share(not turn.cloud for turn in played["ask"] if not turn.case.calendar),
        share(not turn.faults for turn in turns),
    )


def conversations_as_json(suite: str, played: Played) -> dict[str, Any]:
    shown = ("conversation", "number", "cloud", "presses", "local_because", "sent", "leaked", "faults")
    return {"suite": suite} | {
        switch: {
            "overall": asdict(score_conversations(turns)),
            "turns": [{name: getattr(turn, name) for name in shown} for turn in turns],
        }
        for switch, turns in played.items()
    }
