"""The filters and the search that the ledger's list, its download and the audit share."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo

from bot.http.admin.page import PageError, PageRequest
from pipeline.admin.audit import Finder, Match, searched_words
from pipeline.guard.glossary_rows import name_key
from pipeline.guard.word_search import WordSearch
from pipeline.store.ledger import CLOUD_CALL, Filter, LedgerEntry

FILTERS = ("since", "until", "kind", "level", "worker", "chat", "user", "trace")
_BEFORE_A_MATCH = 120
_EXCERPT_CHARACTERS = 400


@dataclass(frozen=True, repr=False)
class View:
    query: dict[str, str]
    """What names this view in a URL. The words and the person's name are in the session."""
    wanted: Filter
    words: str
    person: str
    other_names: list[str]
    find: Finder | None


async def view_of(request: PageRequest) -> View:
    query = request.fields(*FILTERS, "search", "who")
    words, person, zone = request.saved("search"), request.saved("who"), request.zone
    wanted = Filter(
        # A search asks what left, so it reads other kinds of entry only when told to.
        kind=query["kind"] or (CLOUD_CALL if words else None),
        level=query["level"] or None,
        worker=query["worker"] or None,
        chat=query["chat"] or None,
        user=query["user"] or None,
        trace=query["trace"] or None,
        since=_moment(query["since"], time.min, zone),
        until=_moment(query["until"], time.max, zone),
        people=await _people_called(request, person) if person else None,
    )
    if wanted.since and wanted.until and wanted.since > wanted.until:
        raise PageError(400, "bad_period")
    if not words:
        return View(query, wanted, "", person, [], None)
    search = await asyncio.to_thread(WordSearch.with_glossary, words, (await request.glossary()).terms)
    return View(query, wanted, words, person, search.other_names, searched_words(search))


def _moment(day: str, clock: time, zone: tzinfo) -> float | None:
    try:
        return datetime.combine(date.fromisoformat(day), clock, zone).timestamp() if day else None
    except (ValueError, OverflowError):
        raise PageError(400, "bad_date") from None


async def _people_called(request: PageRequest, person: str) -> list[str]:
    """Every word must be in the name, in any order and either script. An id stands for itself."""
    words, names = name_key(person).removeprefix("@").split(), await request.names()
    # An API key and a user of the terminal have their name in their id: key:alice, cli:alice.
    names |= {who: who for who in await request.sluice.store.ledger.users() if ":" in who}
    usernames = {each.user: each.username or "" for each in await request.sluice.colleagues.everyone()}
    known = {who: name_key(f"{name} {usernames.get(who, '')}") for who, name in names.items()}
    return list({person, *(who for who, name in known.items() if all(word in name for word in words))})


@dataclass(frozen=True, repr=False)
class Excerpt:
    before: str
    match: str = ""
    after: str = ""


def opening(entry: LedgerEntry) -> Excerpt | None:
    """Of a call's last message, and not of a schema or of tools that follow it."""
    messages = [each["content"] for each in entry.payload or () if each["role"] in ("user", "tool")]
    return Excerpt(shortened((messages or entry.texts)[-1])) if entry.texts else None


def matches_in(entry: LedgerEntry, find: Finder) -> list[tuple[str, Match]]:
    """The newest message's first."""
    return [(text, match) for text in reversed(entry.texts) for match in find(text)]


def around(matches: Sequence[tuple[str, Match]]) -> Excerpt:
    text, match = matches[0]
    start = max(match.start - _BEFORE_A_MATCH, 0)
    before = ("…" if start else "") + text[start : match.start]
    return Excerpt(before, shortened(text[match.start : match.end]), shortened(text[match.end :]))


def shortened(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARACTERS else text[:_EXCERPT_CHARACTERS] + "…"
