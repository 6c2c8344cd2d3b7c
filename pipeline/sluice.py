"""The one place that builds the object graph."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, nullcontext
from dataclasses import dataclass
from urllib.parse import urlsplit

from config.settings import Settings
from pipeline.admin.glossary_editor import GlossaryEditor
from pipeline.answering.compare import Arbitration
from pipeline.answering.general_question import GeneralQuestions
from pipeline.answering.hand_over import HandOvers
from pipeline.answering.plan import Planner
from pipeline.answering.single import Answerer
from pipeline.answering.table_query import TableQueries
from pipeline.answering.team import Team
from pipeline.explanations import Explanations
from pipeline.files.reader import FileReader
from pipeline.gateway.gateway import Gateway
from pipeline.guard.background import Background, ForegroundJudge
from pipeline.guard.glossary import Glossary
from pipeline.guard.guard import Guard
from pipeline.guard.judges import Judges, build_judges
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import Judge
from pipeline.intake.intake import Intake
from pipeline.intake.repeats import Repeats
from pipeline.policy.context import ContextBuilder
from pipeline.policy.egress import EgressGate
from pipeline.policy.forecast import Forecaster
from pipeline.policy.relay import RelayGate
from pipeline.policy.replies import Replies
from pipeline.reports import Reports
from pipeline.responder import Responder
from pipeline.routing.attempt import Attempts
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.routing.pool import Pool
from pipeline.store.colleagues import Colleagues
from pipeline.store.database import StoreUnavailable
from pipeline.store.store import Store, open_store
from pipeline.store.traces import Trace
from pipeline.tools.agent import open_tools
from pipeline.workers.llm_judge import build_llm_judge
from pipeline.workers.roster import Roster, open_workers
from pipeline.workers.worker import Worker

log = logging.getLogger(__name__)
_HEALTH_CHECK_SECONDS = 15
_EXPIRY_SECONDS = 3600


@dataclass(frozen=True)
class Sluice:
    """What the fronts use."""

    settings: Settings
    responder: Responder
    explain: Explanations
    reports: Reports
    files: FileReader
    glossary_editor: GlossaryEditor
    guard: Guard
    relay: RelayGate
    forecaster: Forecaster
    background: Background
    pools: dict[str, Pool]
    store: Store
    colleagues: Colleagues
    notices: list[str]
    """For the operator, at start."""
    observers: list[Callable[[Trace], None]]
    """Each is called with every finished trace."""


@asynccontextmanager
async def open_sluice(
    settings: Settings, judge: Judge | None = None, workers: Sequence[Worker] = ()
) -> AsyncIterator[Sluice]:
    """`judge` and `workers` take the place of those that the settings describe."""
    scanner = await _scanner(settings)
    needs_roster = not workers or settings.judge.llm
    async with (
        open_store(settings) as store,
        aclosing(FileReader(settings)) as files,
        open_workers(settings) if needs_roster else nullcontext() as roster,
    ):
        await store.totals.recount_if_needed()
        judges = Judges(judge, None) if judge else await _judges(settings, roster)
        similarity = judges.encoder.similarities if judges.encoder else None
        pools = [Pool(worker) for worker in workers or (roster.workers if roster else ())]
        pools_here = [pool for pool in pools if _runs_on_this_machine(pool, settings)]
        background = Background(lambda: any(pool.running for pool in pools_here))
        guard = Guard(scanner, ForegroundJudge(judges, background))
        draft_guard = Guard(scanner, quick) if (quick := judge or judges.encoder) else None
        relay = RelayGate(scanner, restore_names=settings.reply_names == "restore")
        egress = EgressGate(scanner, store.policy)
        replies = Replies(relay, scanner)
        dispatcher = WorkerDispatcher(pools, Attempts(egress, relay, store.budget), replies)
        answerer = Answerer(dispatcher, settings.limits.ask_first_seconds)
        local_pools = [pool for pool in pools if pool.profile.zone == "local"]
        async with (
            open_tools(settings, store, dispatcher, guard, relay, similarity) as tools,
            _every(_HEALTH_CHECK_SECONDS, lambda: asyncio.gather(*(pool.check() for pool in local_pools))),
            _every(_EXPIRY_SECONDS, store.erasure.expire, at_once=True),
        ):
            context = ContextBuilder(guard, store.conversations, settings)
            planner = Planner(
                settings,
                dispatcher,
                answerer,
                Team(dispatcher, answerer, settings.team.facets),
                Arbitration(dispatcher, answerer, settings.compare),
                GeneralQuestions(
                    guard, context, dispatcher, answerer, replies, store.policy, settings.escalate
                ),
                HandOvers(guard, context, store.conversations),
                context,
                tools,
                TableQueries(guard, context, dispatcher, files, store.table_rows, settings.tools.zone),
            )
            intake = Intake(guard, context, store, files, settings.limits)
            observers: list[Callable[[Trace], None]] = []
            gateway = Gateway(settings, guard, store, files, planner, replies, relay)
            responder = Responder(
                Repeats(store.conversations, store.policy),
                intake,
                planner,
                gateway,
                replies,
                relay,
                store,
                observers,
            )
            explain = Explanations(guard, relay, dispatcher, store, settings.limits.message_characters)
            glossary_editor = GlossaryEditor(scanner.glossary, store.ledger)
            yield Sluice(
                settings,
                responder,
                explain,
                Reports(store, relay, scanner.glossary, glossary_editor),
                files,
                glossary_editor,
                guard,
                relay,
                Forecaster(scanner, draft_guard, store.conversations, background),
                background,
                dispatcher.pools,
                store,
                store.colleagues,
                [*(roster.notices if roster else ()), *tools.notices, *await context.notices()],
                observers,
            )


@asynccontextmanager
async def open_guard(settings: Settings) -> AsyncIterator[Guard]:
    """The guard alone: no database, and no worker unless an LLM judge needs one."""
    scanner = await _scanner(settings)
    async with open_workers(settings) if settings.judge.llm else nullcontext() as roster:
        yield Guard(scanner, await _judges(settings, roster))


async def _judges(settings: Settings, roster: Roster | None) -> Judges:
    llm = settings.judge.llm
    return await build_judges(settings, await build_llm_judge(llm, roster) if llm and roster else None)


def _runs_on_this_machine(pool: Pool, settings: Settings) -> bool:
    worker = settings.workers.get(pool.profile.name)
    if worker is None or worker.kind == "cli":  # The embedded model, or an agent.
        return pool.profile.zone == "local"
    hosts = {urlsplit(url).hostname for url in worker.urls}
    return worker.zone == "local" and not hosts.isdisjoint(("localhost", "127.0.0.1", "::1"))


async def _scanner(settings: Settings) -> Scanner:
    return Scanner(settings.guard, await asyncio.to_thread(Glossary, settings.glossary))


@asynccontextmanager
async def _every(
    seconds: float, chore: Callable[[], Awaitable[object]], *, at_once: bool = False
) -> AsyncIterator[None]:
    async def repeat() -> None:
        await asyncio.sleep(0 if at_once else seconds)
        while True:
            try:
                await chore()
            except StoreUnavailable:
                log.warning("the database is locked or its disk is full; upkeep waits for its next turn")
            await asyncio.sleep(seconds)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
