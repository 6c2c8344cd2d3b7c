"""The first page: traffic, spend and workers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

from starlette.responses import Response

from bot.http.admin.page import PageError, PageRequest
from pipeline.routing.pool import Pool

_PERIODS = (7, 30, 90)
_BAR_SHARE = 0.72


async def show(request: PageRequest) -> Response:
    period, store = request.number("days", 30), request.sluice.store
    if period not in _PERIODS:
        raise PageError(400, "bad_request")
    today = datetime.now(UTC).date()
    days = {str(today - timedelta(ago)): dict.fromkeys("CBA", 0) for ago in reversed(range(period))}
    zones: Counter[str] = Counter()
    by_level: dict[str, Counter[str]] = {level: Counter() for level in "ABC"}
    for day, level, zone, messages in await store.traces.daily_counts(min(days)):
        if day in days:
            days[day][level] += messages
            zones[zone] += messages
            by_level[level][zone] += messages
    return await request.render(
        "overview",
        period=period,
        periods=_PERIODS,
        days=days,
        chart=stacked(days),
        zones=zones,
        by_level=by_level,
        spend=[each for each in await store.budget.usage("", "") if each.account.owner == "company"],
        workers=[(pool, _health(pool)) for pool in request.sluice.pools.values()],
    )


def _health(pool: Pool) -> str:
    if pool.profile.skipped:
        return "skipped"
    if not pool.available:
        return "down"
    return "ready" if all(host.available for host in pool.hosts) else "partly"


@dataclass(frozen=True)
class Block:
    """In percent of the chart, so that it fits any width without scaling its text."""

    label: str
    series: str
    value: int
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    top: int
    """The value at the top of the axis. Half of it is a whole number too."""
    blocks: list[Block]


def stacked(columns: Mapping[str, Mapping[str, int]]) -> Chart:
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
