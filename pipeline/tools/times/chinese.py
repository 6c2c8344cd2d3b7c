"""Times as people type them in Chinese. Folding has made the text Simplified."""

from dataclasses import replace
from datetime import datetime

from pipeline.tools.times import when
from pipeline.tools.times.patterns import CHINESE, Match, number, rule, whole
from pipeline.tools.times.when import AFTERNOON, DAY, EVENING, HOUR, MIDDAY, MORNING, Clock, When

_NUMBER = rf"(\d\d?|{CHINESE})"
_WEEK = "(?:周|星期|礼拜)"
# In 查一下周五, the 下 is not "next".
_WHICH = "(?<![查看问排约订找改]一)(下下|下|这|本|上)一?个?"
_OFFSETS = {"上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_NAMED_DAYS = {"前": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "大后": 3}
_HOURS = rf"(?:(\d\d?(?:\.\d+)?|{CHINESE})个?(半)?|(半)个?) ?(?:小时|钟头)"
_MINUTES = rf"(\d{{1,3}}|{CHINESE}) ?分钟"
# 一点 also means "a little".
_CLOCK = (
    rf"(?<![快慢多少好大小有短长久])(?!(?<=[早晚])一点){_NUMBER} ?[点时]钟?"
    rf"(?:(半|一刻|三刻)|(\d\d?|{CHINESE}(?=分)|[二三四五]?十五?)(?![个人位]|分钟)分?)?"
)
_TO = " ?(?:到|至|-|~) ?(?:上午|中午|下午|晚上)?"


def _hours(match: Match) -> int:
    return int(number(match[1]) * HOUR if match[1] else 0) + (30 if match[2] or match[3] else 0)


def _weekday(match: Match, now: datetime) -> When:
    weekday = 6 if match[2] in "日天" else whole(match[2]) - 1
    if match[1] in (None, "这", "本"):
        return When(weekday=weekday)
    return when.on(when.in_week(now, _OFFSETS[match[1]], weekday))


def _named_day(match: Match, now: datetime) -> When:
    period = {"早": MORNING, "晚": EVENING}.get(match[2])
    return replace(when.in_days(now, _NAMED_DAYS[match[1]]), period=period)


def _clock(hour: str, fraction: str | None, minute: str | None) -> Clock:
    return Clock.of(whole(hour), {"半": 30, "一刻": 15, "三刻": 45}.get(fraction or "", whole(minute)))


def _open_ended(match: Match, _: datetime) -> When:
    edge = _clock(*match.groups()[:3]).readings()[0]
    return When(period=(edge, DAY) if match[4] == "后" else (0, edge))


DAYS = [
    rule(
        rf"(?:(\d{{4}}) ?年 ?)?{_NUMBER} ?月 ?{_NUMBER} ?[日号]?",
        lambda m, now: when.day_of_year(now, whole(m[1]), whole(m[2]), whole(m[3])),
    ),
    rule(rf"{_WHICH}月{_NUMBER}[日号]", lambda m, now: when.day_of_month(now, whole(m[2]), _OFFSETS[m[1]])),
    rule(rf"(?:{_WHICH})?{_WEEK}([一二三四五六日天])(?![起程历])", _weekday),
    rule(rf"{_NUMBER}[日号](?!会议室|楼|厅)", lambda m, now: when.day_of_month(now, whole(m[1]))),
    rule("(大后|[后明今昨前])((?:天|日(?![程历]))|(?<=[明今昨])[早晚])", _named_day),
    rule(rf"(?:{_WHICH})?周末", lambda m, now: when.week(now, _OFFSETS[m[1] or "这"], 5)),
    rule(rf"(?<!一){_WHICH}{_WEEK}", lambda m, now: when.week(now, _OFFSETS[m[1]])),
    rule(rf"{_WHICH}月", lambda m, now: when.month(now, _OFFSETS[m[1]])),
    rule(rf"{_NUMBER}天[以之]?后", lambda m, now: when.in_days(now, whole(m[1]))),
    rule(rf"{_NUMBER}个?(天|{_WEEK})", lambda m, _: When(days=whole(m[1]) * (1 if m[2] == "天" else 7))),
    rule("现在|马上", lambda _, now: when.in_minutes(now, 1)),
]

CLOCKS = [
    rule(
        rf"{_CLOCK}{_TO}{_CLOCK}",
        lambda m, _: When(clock=_clock(*m.groups()[:3]), until=_clock(*m.groups()[3:])),
    ),
    rule(
        rf"{_NUMBER}{_TO}{_CLOCK}",
        lambda m, _: When(clock=Clock.of(whole(m[1])), until=_clock(*m.groups()[1:])),
    ),
    rule(rf"{_CLOCK}[以之]([前后])", _open_ended),
    rule(_CLOCK, lambda m, _: When(clock=_clock(*m.groups()))),
]

LENGTHS = [
    rule(rf"{_HOURS}[以之]?后", lambda m, now: when.in_minutes(now, _hours(m))),
    rule(rf"{_MINUTES}[以之]?后", lambda m, now: when.in_minutes(now, whole(m[1]))),
    rule(rf"{_HOURS}(?:{_MINUTES})?", lambda m, _: When(minutes=_hours(m) + whole(m[4]))),
    rule(rf"{_MINUTES}?", lambda m, _: When(minutes=whole(m[1]))),
]

PERIODS = [
    rule("^(?:大家)?(?:早上|上午|中午|下午|晚上)好(?![吗不])", lambda *_: When()),
    rule("全天|整天", lambda *_: When(period=(0, DAY))),
    rule("早上|上午|早晨|清晨|一早", lambda *_: When(period=MORNING)),
    rule("凌晨|半夜", lambda *_: When(period=(0, 6 * HOUR))),
    rule("中午", lambda *_: When(period=MIDDAY)),
    rule("下午|午后", lambda *_: When(period=AFTERNOON)),
    rule("晚上|傍晚|下班后|(?=晚餐|晚饭)", lambda *_: When(period=EVENING)),
]
