"""The first page: traffic, what was sent, cost, why messages stayed local, and the workers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import count

from starlette.responses import Response

from bot.http.admin.page import PageError, PageRequest
from config.texts import has_text
from pipeline.admin.alerts import NEARLY_SPENT
from pipeline.store.totals import LONGEST_PERIOD_DAYS, Topic, Total

_PERIODS = (1, 7, 30, LONGEST_PERIOD_DAYS)
_TOPICS: tuple[Topic, ...] = ("unanswered", "local", "ask_would_help", "sent", "user", "worker")
_BAR_SHARE = 0.72
_FAILURES_SHOWN = 5


async def show(request: PageRequest) -> Response:
    period, store = request.number("days", 30), request.sluice.store
    if period not in _PERIODS:
        raise PageError(400, "bad_request")
    since = datetime.now(request.zone).date() - timedelta(period - 1)
    dates = [str(since + timedelta(ahead)) for ahead in range(period)]
    totals = {topic: await store.totals.by_name(topic, since) for topic in _TOPICS}

    days = {day: dict.fromkeys("CBA", 0) for day in dates}
    by_level: dict[str, Counter[str]] = {level: Counter() for level in "ABC"}
    for (day, name), total in (await store.totals.by_day("answered", since)).items():
        level, zone = name.split()
        by_level[level][zone] += total.number
        if day in days:
            days[day][level] += total.number
    cents, calls = dict.fromkeys(dates, 0.0), Counter[str]()
    for (day, _), total in (await store.totals.by_day("worker", since)).items():
        if day in cents:
            cents[day] += total.usd * 100
            calls[day] += total.number

    previews = totals["unanswered"].pop("offered", Total()).number
    start = datetime.combine(since, time.min, request.zone).timestamp()
    return await request.render(
        "overview",
        period=period,
        periods=_PERIODS,
        since=since,
        days=days,
        chart=stacked(days),
        cents=cents,
        calls=calls,
        cost_chart=stacked({day: {"cloud": spent} for day, spent in cents.items()}),
        zones=sum(by_level.values(), Counter[str]()),
        by_level=by_level,
        sent=Counter({level: total.number for level, total in totals["sent"].items()}),
        people=_dearest_first(totals["user"]),
        unpriced=[
            name
            for name, pool in request.sluice.pools.items()
            if pool.profile.unpriced and name in totals["worker"]
        ],
        worker_costs=_dearest_first(totals["worker"]),
        why_local=_grouped(totals["local"], "local"),
        ask_would_help=_grouped(totals["ask_would_help"], "local"),
        unanswered=_grouped(totals["unanswered"], "outcome"),
        previews=previews,
        failures=[
            (trace, _label("outcome", trace.outcome))
            for trace in await store.traces.unanswered(start, _FAILURES_SHOWN)
        ],
        names=await request.names(),
        spend=[each for each in await store.budget.usage("", "") if each.account.owner == "company"],
        nearly_spent=NEARLY_SPENT,
        pools=request.sluice.pools.values(),
    )


def _dearest_first(totals: Mapping[str, Total]) -> list[tuple[str, Total]]:
    return sorted(totals.items(), key=lambda each: (-each[1].usd, -each[1].number))


def _label(topic: str, name: str) -> str:
    """The name of its text. All of one area, such as `files.too_long`, share one."""
    label = f"{topic}_{name.partition('.')[0]}"
    return label if has_text(f"admin.{label}") else f"{topic}_other"


def _grouped(totals: Mapping[str, Total], topic: str) -> Counter[str]:
    grouped = Counter[str]()
    for name, total in totals.items():
        grouped[_label(topic, name)] += total.number
    return grouped


@dataclass(frozen=True)
class Block:
    """In percent of the chart, so that it fits any width without scaling its text."""

    label: str
    series: str
    value: float
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    top: int
    """The value at the top of the axis. Half of it is a whole number too."""
    blocks: list[Block]


def stacked(columns: Mapping[str, Mapping[str, float]]) -> Chart:
    """Each column's series are stacked in their order, from the bottom."""
    tallest = max(sum(column.values()) for column in columns.values())
    steps = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10, 12, 16))
    top = next(step for step in steps if step >= tallest)
    slot, blocks = 100 / len(columns), []
    for index, (label, column) in enumerate(columns.items()):
        x, y = slot * (index + (1 - _BAR_SHARE) / 2), 100.0
        for series, value in column.items():
            if height := 100 * value / top:
                y -= height
                blocks.append(Block(label, series, value, x, y, slot * _BAR_SHARE, height))
    return Chart(top, blocks)
