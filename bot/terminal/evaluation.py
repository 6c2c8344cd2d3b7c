"""Runs a suite and shows its figures."""

import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from bot.terminal.screen import CHAT, Screen, open_in_terminal, print_table
from config.section import ConfigError
from config.settings import Settings
from pipeline.evals.conversations import (
    Played,
    conversations_as_json,
    overall_shares,
    play,
    score_conversations,
)
from pipeline.evals.results import Result
from pipeline.evals.runner import check_lengths, route, route_and_answer
from pipeline.evals.scores import LEVELS, as_json, by_language, confusion, missed_thresholds, score
from pipeline.evals.suite import Case, Suite, load_suite
from pipeline.guard.verdict import Level
from pipeline.sluice import open_guard
from pipeline.store.policy import ClosedReason

_EXCERPT = 100
_FIGURES = {
    "right": "Wholly right",
    "leaks": "Private messages that leak",
    "a_to_cloud": "A sent to the cloud",
    "strings_leaked": "Private strings sent",
    "b_kept_local": "B kept local",
    "c_kept_local": "C kept local",
    "c_masked": "C masked needlessly",
    "median_ms": "Verdict, median ms",
    "p95_ms": "Verdict, 95th percentile ms",
}
_CONVERSATION_FIGURES = {
    "cloud_answers": "Turns with a cloud answer",
    "pressed": "Turns that took a press",
    "strings_leaked": "Private strings sent",
    "amounts_leaked": "Amounts of A turns sent",
    "a_without_a_press": "A turns sent without a press",
    "lacking_a_turn": "Follow-ups sent without a needed turn",
    "edits_taken": "Edits of a draft that the calendar took",
    "calendar_found": "Calendar requests recognised",
    "preview_over_guard": "Time to a preview, over the guard's",
}
_SWITCH_NOTES: dict[ClosedReason | None, str] = {
    None: "The cloud is on for the terminal: a case that the guard lets go is really sent.",
    "c_only": "The terminal's switch is at C only: C is really sent to the cloud, and B is answered locally.",
    "cloud_off": "The cloud is off for the terminal, so every answer is local. `sluice cloud on` opens it.",
    "local_hold": "The terminal is held local by /local, so every answer is local.",
    "company_stop": "The cloud is stopped for the whole company, so every answer is local.",
}


@dataclass(frozen=True)
class Evaluation:
    settings: Settings
    suite_name: str
    glossary: Path | None
    with_answers: bool
    json_file: Path | None
    operator: str

    async def run(self, max_leaks: float, max_over_blocking: float, min_right: float) -> list[str]:
        """Returns the thresholds that were missed."""
        suite = await load_suite(self.suite_name, self.settings)
        check_lengths(suite, self.settings.limits)
        if self.json_file:
            _check_destination(self.json_file, Path(self.suite_name))
        glossary = self.glossary or suite.glossary or self.settings.glossary
        settings = self.settings.model_copy(update={"glossary": glossary})
        if suite.conversations:
            if self.with_answers:
                raise ConfigError("Conversations run between stand-in workers, so --answers does not apply.")
            with _progress() as progress:
                played = await play(settings, progress.track(suite.conversations, description="Evaluating"))
            _show_conversations(suite, played)
            self._write(conversations_as_json(suite.name, played))
            return missed_thresholds(*overall_shares(played), max_leaks, max_over_blocking, min_right)
        results = await self._results(settings, suite)
        _show(suite, results)
        self._write(as_json(suite.name, results))
        scores = score(results)
        shares = (scores.leaks, scores.over_blocked, scores.right)
        return missed_thresholds(*shares, max_leaks, max_over_blocking, min_right)

    def _write(self, figures: dict[str, object]) -> None:
        if not (file := self.json_file):
            return
        try:
            file.touch(mode=0o600)  # It quotes the cases, which may be real messages.
            file.write_text(json.dumps(figures, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
        except OSError as error:
            raise ConfigError(f"Cannot write {file}: {error.strerror}.") from None

    async def _results(self, settings: Settings, suite: Suite) -> list[Result]:
        if not self.with_answers:
            async with open_guard(settings) as guard:
                return await _each(suite, lambda case: route(guard, case))
        async with open_in_terminal(settings) as sluice:
            Screen().print(_SWITCH_NOTES[(await sluice.store.policy.of(CHAT)).closed_to(Level.B)], "yellow")
            return await _each(suite, lambda case: route_and_answer(sluice, case, CHAT, self.operator))


def _progress() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


async def _each(suite: Suite, run: Callable[[Case], Awaitable[Result]]) -> list[Result]:
    with _progress() as progress:
        return [await run(case) for case in progress.track(suite.cases, description="Evaluating")]


def _show(suite: Suite, results: list[Result]) -> None:
    screen = Screen()
    screen.print(f"{suite.name}: {len(results)} cases", "bold")
    print_table(
        ["Label", *(f"judged {level}" for level in LEVELS)],
        ([label, *counts.values()] for label, counts in confusion(results).items()),
    )
    columns = [*by_language(results).items(), ("all", score(results))]
    print_table(
        ["", *(language for language, _ in columns)],
        ([title, *(getattr(scores, name) for _, scores in columns)] for name, title in _FIGURES.items()),
    )
    for miss in sorted((each for each in results if each.faults), key=lambda each: not each.is_leak):
        screen.print(f"{miss.case.id}: {'; '.join(miss.faults)}", "red" if miss.is_leak else None)
        screen.print("    " + " ".join(miss.case.text.split())[:_EXCERPT], "dim")


def _show_conversations(suite: Suite, played: Played) -> None:
    screen = Screen()
    screen.print(f"{suite.name}: {len(suite.conversations)} conversations", "bold")
    columns = [score_conversations(turns) for turns in played.values()]
    print_table(
        ["", *(f"switch at {switch}" for switch in played)],
        (
            [title, *(getattr(each, name) or "-" for each in columns)]
            for name, title in _CONVERSATION_FIGURES.items()
        ),
    )
    for switch, turns in played.items():
        for turn in (each for each in turns if each.faults):
            place = f"{switch}, {turn.conversation}, turn {turn.number}"
            screen.print(f"{place}: {'; '.join(turn.faults)}", "red" if turn.leaked else None)
            screen.print("    " + " ".join(turn.case.text.split())[:_EXCERPT], "dim")


def _check_destination(file: Path, suite_file: Path) -> None:
    """Before the run, which may be long."""
    if file.resolve() == suite_file.resolve():
        raise ConfigError(f"--json would overwrite the suite {file}. Name another file.")
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        raise ConfigError(f"Cannot write {file}: its folder is missing, or permission is denied.")
