"""A question about a table is computed: a model writes one SQL query, which runs here on all of the rows.

A cloud that writes the query gets the question and the column titles, and never a row or the result.
"""

import asyncio
import re
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from pipeline.answering.hand_over import offer_preview, warning_for, with_words_hidden
from pipeline.answering.table_filters import as_in_the_table, filters_in, matching_nothing, ungrounded
from pipeline.answering.table_question import Question
from pipeline.answering.table_result import present
from pipeline.answering.table_sql import declines, describe, named_for_sql, query_in, runnable
from pipeline.files.reader import FileReader, QueryFailed, Result
from pipeline.guard.guard import Guard
from pipeline.guard.normalise import fold
from pipeline.guard.term_index import Haystack, TermIndex
from pipeline.messages import File, Message, ReadFile, Table, Text
from pipeline.policy.context import ContextBuilder
from pipeline.policy.decision import Facts, decide, never_leaves
from pipeline.policy.hand_over import count_placeholders, mask_and_rejudge
from pipeline.policy.job import Draft, Job
from pipeline.policy.judging import admit, judge_message, own_words, summarise
from pipeline.prompts import instruction, table_examples
from pipeline.request import Refusal
from pipeline.routing.call import Call, Completion, NoAnswer
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.store.policy import allows
from pipeline.store.table_rows import TableRows
from pipeline.store.turns import MaskedTurn, Offer, Turn
from pipeline.text import HAN_RANGE
from pipeline.workers.worker import Profile

_LONGEST_QUESTION = 2000
_EARLIER_QUESTIONS = 2
_TEMPERATURES = (0, 0.3, 0.7)
_QUERY_TOKENS = 400
_FIRST_WORD_TOKENS = 4
_WORD = re.compile(f"[{HAN_RANGE}]{{2}}|[^\\W\\d_{HAN_RANGE}]{{4,}}")


class _Ungrounded(QueryFailed):
    """The query filters on what the question does not ask for. Its text lists those values."""


@dataclass(frozen=True, repr=False)
class _Subject:
    """The tables that a question may be about."""

    files: list[ReadFile]
    tables: list[Table]
    earlier: list[Turn]
    """Newest first, back to the turn that holds the files. Empty if they came with the question."""
    facts: Facts
    """Of the question, as a continuation of those turns."""
    is_public: bool
    """The rows themselves may go to a cloud."""


@dataclass(frozen=True)
class TableQueries:
    guard: Guard
    context: ContextBuilder
    dispatcher: WorkerDispatcher
    reader: FileReader
    stored_rows: TableRows
    zone: tzinfo

    async def respond(self, job: Job) -> Draft | None:
        """None if the message needs no computing. It is then answered like any other."""
        offered = job.repeat.turn.offer if job.repeat and job.repeat.action != "edit" else None
        if (offered and not offered.table_query) or not (subject := _subject(job)):
            return None
        try:
            if not subject.is_public and _may_hand_over(job, subject):
                if not offered and await self._is_declined_locally(job, subject):
                    return _read_instead(job, subject)
                if draft := await self._hand_over(job, subject):
                    return draft
            return await self._write_and_run(job, subject)
        except NoAnswer:
            if _is_abridged(subject) and not subject.earlier:
                raise
            return None

    async def _write_and_run(self, job: Job, subject: _Subject) -> Draft | None:
        is_local = not subject.is_public or bool(job.local_because)
        call = first = _call(await self._admitted(job, subject, is_local), is_local)
        was_ungrounded = False
        for temperature in _TEMPERATURES:
            reply = await self.dispatcher.run(job, replace(call, temperature=temperature))
            if not (sql := query_in(reply.text)):
                if call is not first:
                    continue
                if not (declines(reply.text) or subject.earlier or _is_abridged(subject)):
                    job.notice("files.not_computed")
                return _read_instead(job, subject)
            try:
                return await self._run(job, subject, sql, reply.worker)
            except _Ungrounded as failure:
                if was_ungrounded:
                    break
                was_ungrounded = True
                reason = instruction("table_ungrounded", values=self._hidden(job, str(failure)))
                reason += f" {instruction('table_cite')}"
            except QueryFailed as failure:
                # SQLite's error may quote a cell.
                error = self._hidden(job, str(failure)) if is_local else "it is not valid for these columns"
                reason = instruction("table_retry", error=error)
            retry = (Message("assistant", sql), Message("user", reason))
            call = replace(first, messages=(*first.messages, *retry))
        if was_ungrounded:
            # A model that invents a filter would invent a sum too, if it read the rows instead.
            raise Refusal("files.ungrounded_query")
        if _is_abridged(subject):
            raise Refusal("files.no_query")
        job.notice("files.not_computed")
        if not subject.is_public:
            await self.context.apply(job, replace(subject.facts, answer_locally="table"))
        return None

    def _hidden(self, job: Job, text: str) -> str:
        return job.vault.copy().admit(text[:300], self.guard.scanner.scan(text[:300]))

    async def _admitted(self, job: Job, subject: _Subject, with_values: bool) -> Message:
        """The prompt, with its phones, IDs and passwords sealed."""
        judged = await judge_message(self.guard, _prompt(job, subject, with_values), job.previous)
        [parts] = await admit(job.vault, [judged])
        return Message("user", parts)

    async def _is_declined_locally(self, job: Job, subject: _Subject) -> bool:
        """So that nobody is asked to approve a query for "translate this"."""
        call = _call(await self._admitted(job, subject, with_values=True), is_local=True)
        try:
            reply = await self.dispatcher.run(job, replace(call, max_tokens=_FIRST_WORD_TOKENS))
        except NoAnswer:
            return False
        job.trace.steps[-1].cut_short = False
        return declines(reply.text)

    async def _hand_over(self, job: Job, subject: _Subject) -> Draft | None:
        """A request of its own, with a decision on the question and the titles. None: write it locally."""
        repeat, prompt = job.repeat, _prompt(job, subject, with_values=False)
        if repeat and repeat.offer and repeat.action == "hide":
            return offer_preview(job, await with_words_hidden(job, repeat.offer, repeat.words))
        own = summarise(each.verdict for each in await judge_message(self.guard, prompt, job.previous))
        # The titles come from a private file, so they are in doubt however harmless they read.
        facts = Facts(job.facts.switch, own.level, own.doubt or "unsure", own.reasons)
        facts = replace(facts, can_ask=job.facts.can_ask, was_held_back=_needs_a_press(job, subject))
        if repeat and repeat.offer:
            offer, facts = repeat.offer, replace(facts, approved=True)
        else:
            amounts = not (repeat and repeat.action == "figures")
            masked, verdict = await mask_and_rejudge(
                self.guard, job.vault, [prompt], job.previous, amounts=amounts
            )
            # What is hidden here is the rows.
            verdict = replace(verdict, hid_something=True)
            facts = replace(facts, masked=verdict)
            if decide(facts).zone == "local":
                return None
            question = MaskedTurn(masked[0], hides_amounts=amounts)
            offer = Offer(question, {}, job.request.received_at, warning_for(verdict), table_query=True)
            if decide(facts).zone == "ask":
                return offer_preview(job, offer)
        reply = await self._ask_the_cloud(job, offer, facts)
        try:
            return await self._run(job, subject, sql, reply.worker) if (sql := query_in(reply.text)) else None
        except QueryFailed:
            return None

    async def _ask_the_cloud(self, job: Job, offer: Offer, facts: Facts) -> Completion:
        question = offer.question.question
        turn = Turn(job.trace.id, job.turn.user, question, question, facts.level, facts.level, "auto", [])
        turn.masked = offer.question
        outward = replace(job, turn=turn, repeat=None)
        job.trace.hand_over = "approved" if facts.approved else "automatic"
        job.trace.findings = count_placeholders([question])
        await self.context.apply(outward, facts)
        try:
            return await self.dispatcher.run(outward, _call(question, is_local=False))
        finally:
            job.committed_usd = outward.committed_usd

    async def _run(self, job: Job, subject: _Subject, written: str, worker: Profile) -> Draft:
        """Raises QueryFailed."""
        sql = runnable(written, job.vault, subject.tables)
        sql = await asyncio.to_thread(as_in_the_table, sql, subject.tables)
        filters = filters_in(sql)
        tables = list(zip(subject.tables, await self._rows(subject), strict=True))
        result = await self.reader.query(sql, tables, [each.pattern for each in filters])
        today = datetime.fromtimestamp(job.request.received_at, self.zone).date()
        question = await asyncio.to_thread(Question, "\n".join(_asked(job, subject)), today, result.years)
        if invented := ungrounded(filters, question, result.absent, by_cloud=worker.zone == "cloud"):
            raise _Ungrounded(", ".join(f"{each.value} for {each.title or 'a column'}" for each in invented))
        for each in matching_nothing(filters, result.absent):
            job.notice("files.no_such_cell", title=each.title, value=each.value.replace("`", "'"))
        await self._settle_the_turn(job, subject, result, worker)
        return replace(await asyncio.to_thread(present, job, sql, result, subject.tables), worker=worker)

    async def _rows(self, subject: _Subject) -> list[str]:
        rows: list[str | None] = []
        for file in subject.files:
            rows += file.rows or [await self.stored_rows.get(table.id) for table in file.tables]
        if None in rows:
            raise Refusal("files.rows_gone")
        return [each for each in rows if each]

    async def _settle_the_turn(self, job: Job, subject: _Subject, result: Result, worker: Profile) -> None:
        """The answer holds rows, so it is as private as they are, and is never handed over."""
        turn, reason = job.turn, job.local_because
        turn.leans_on = subject.facts.leans_on
        if subject.is_public:
            await self.context.apply(job, subject.facts)
            job.local_because = reason
            return
        level = turn.level
        await self.context.apply(job, replace(subject.facts, answer_locally="table"))
        turn.level, turn.sensitive, turn.local_only = max(turn.level, level), True, True
        job.local_because = job.local_because if worker.zone == "local" else None
        # The asker sent these names, though no judge read the rows of a long table. Replies may show them.
        cells = "\n".join(dict.fromkeys(each for row in result.rows for each in row if isinstance(each, str)))
        findings = await asyncio.to_thread(self.guard.scanner.scan, cells)
        for each in {each.value: each for each in findings if each.source == "glossary"}.values():
            job.vault.admit(each.value, [replace(each, start=0, end=len(each.value))])
            turn.level = max(turn.level, each.level)


def _subject(job: Job) -> _Subject | None:
    if job.request.mode != "auto" or not 0 < len(own_words(job.turn.typed).strip()) <= _LONGEST_QUESTION:
        return None
    has_files = any(isinstance(part, File) for part in job.turn.typed.parts)
    earlier = [] if has_files else _back_to_a_table(job)
    if not (files := _files_with_tables(earlier[-1] if earlier else job.turn)):
        return None
    facts = replace(job.facts, leans_on=earlier[0].trace) if earlier else job.facts
    is_public = all(each.zone == "cloud" and not each.sensitive for each in (job.decision, decide(facts)))
    tables = named_for_sql([table for file in files for table in file.tables])
    return _Subject(files, tables, earlier, facts, is_public)


def _files_with_tables(turn: Turn) -> list[ReadFile]:
    return [part for part in turn.typed.parts if isinstance(part, ReadFile) and part.tables]


def _back_to_a_table(job: Job) -> list[Turn]:
    """Through the turns that the message continues, or else to a table that it mentions."""
    if job.repeat and job.repeat.action == "fresh":
        return []
    chain = job.leaned_on(job.turn.leans_on)
    for number, turn in enumerate(chain):
        if _files_with_tables(turn):
            return chain[: number + 1]
    return [turn for turn in job.conversation.turns if _mentions(job, _files_with_tables(turn))][-1:]


def _mentions(job: Job, files: list[ReadFile]) -> bool:
    """Whether the question has a word of a file's name, of a title, or of a value such as a status."""
    tables = [table for file in files for table in file.tables]
    names = [*(file.name.rpartition(".")[0] for file in files), *(table.name for table in tables)]
    names += [name for table in tables for column in table.columns for name in (column.title, *column.values)]
    words = {word.removesuffix("s") for name in names for word in _WORD.findall(fold(name))}
    index = TermIndex((form, word) for word in words for form in (word, f"{word}s"))
    return bool(words and index.search(Haystack(own_words(job.turn.typed))))


def _may_hand_over(job: Job, subject: _Subject) -> bool:
    facts, turns = job.facts, [*subject.earlier, *job.leaned_on(job.turn.leans_on)]
    return (
        allows(facts.switch, "ask")
        and not (never_leaves(facts) or facts.answer_locally)
        and not any(
            turn.own_local_only or turn.chose_local or turn.user != job.request.user for turn in turns
        )
    )


def _needs_a_press(job: Job, subject: _Subject) -> bool:
    """At `mask` too: it repeats words that were held back, or its titles may be a first row of data."""
    continued = subject.earlier if job.turn.leans_on else []
    return (
        job.facts.was_held_back
        or any(turn.sensitive and not (turn.masked or turn.local_only) for turn in continued)
        or any(all(column.kind == "text" for column in table.columns) for table in subject.tables)
    )


def _is_abridged(subject: _Subject) -> bool:
    return any(file.abridged for file in subject.files)


def _asked(job: Job, subject: _Subject) -> list[str]:
    """The questions that this one continues, and then itself."""
    before = subject.earlier[:_EARLIER_QUESTIONS] if job.turn.leans_on else []
    asked = [words for turn in reversed(before) if (words := own_words(turn.typed)[:_LONGEST_QUESTION])]
    return [*asked, own_words(job.turn.typed).strip()]


def _prompt(job: Job, subject: _Subject, with_values: bool) -> Message:
    asked = _asked(job, subject)
    texts = [describe(subject.tables, " ".join(asked) if with_values else None), *asked]
    # Each is a part, so that the question is judged as the continuation of the asker's last message.
    return Message("user", map(Text, texts))


def _call(prompt: Message, is_local: bool) -> Call:
    """A hand-over is a single call, so a cloud learns at once how to account for a value."""
    rules = ["table_query"] if is_local else ["table_query", "table_cite"]
    return Call(
        "table_query",
        " ".join(map(instruction, rules)),
        (*table_examples(), prompt),
        with_history=False,
        local_only=is_local,
        temperature=0,
        max_tokens=_QUERY_TOKENS,
    )


def _read_instead(job: Job, subject: _Subject) -> Draft | None:
    if _is_abridged(subject) and (not subject.earlier or job.turn.leans_on):
        job.notice("files.only_titles_read")
    return None
