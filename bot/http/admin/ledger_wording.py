"""A ledger entry in plain words."""

from collections import Counter
from functools import partial

from bot.http.admin.page import PageRequest, admin_text
from config.texts import Language, has_text, say
from pipeline.admin.glossary_editor import can_undo
from pipeline.guard import placeholders
from pipeline.store.ledger import CLOUD_CALL, EXPIRY, FORGET, LedgerEntry

_PURPOSES = ("facet", "merge", "candidate", "arbiter", "part", "combine")


async def wording(request: PageRequest) -> dict[str, object]:
    """What a template needs to show entries."""
    return {
        "names": await request.names(),
        "explain": partial(explain, language=request.language),
        "subject": subject,
        "can_undo": can_undo,
    }


def subject(entry: LedgerEntry) -> str | None:
    """What an entry acts on, if that is no chat or person: the name of a text `admin.subject_*`."""
    change = str(entry.detail.get("change", entry.kind))
    if change.startswith("glossary_"):
        return "glossary"
    if change in ("audit", "ledger_download", EXPIRY):
        return "ledger"
    known = {"company_stop": "company", "restore": "database", "repair": "database", "sign_in": "page"}
    return known.get(change)


def explain(entry: LedgerEntry, language: Language) -> str:
    """Why a call was allowed, or what a change was. An entry that cannot be told is shown as it is stored."""
    try:
        if entry.kind == CLOUD_CALL:
            return (" " if language == "en" else "").join(_why_allowed(entry, language))
        if entry.kind == FORGET:
            return admin_text(language, "change_forget", count=len(entry.detail["payloads"]))
        if entry.kind == EXPIRY:
            return admin_text(language, "change_expiry", **entry.detail)
        return _change(entry, language)
    except (KeyError, TypeError, ValueError):
        return ", ".join(f"{name}: {value}" for name, value in entry.detail.items())


def _why_allowed(entry: LedgerEntry, language: Language) -> list[str]:
    detail = entry.detail
    if hand_over := detail.get("hand_over"):
        sentences = [admin_text(language, f"hand_over_{hand_over}", approved_by=detail.get("approved_by"))]
    else:
        sentences = [admin_text(language, f"allowed_{entry.level}")]
    # The row's own counts are of the asker's message, of which this call may have carried none or a part.
    if entry.payload is None:
        if detail["masked"]:
            sentences.append(admin_text(language, "allowed_found", what=_listed(detail["masked"], language)))
    elif used := _placeholders_in(entry):
        sentences.append(admin_text(language, "allowed_masked", what=_listed(used, language)))
    elif entry.level != "C" or hand_over:
        sentences.append(admin_text(language, "allowed_unmasked"))
    switch = admin_text(language, f"switch_{detail['switch']}")
    sentences.append(admin_text(language, "allowed_switch", switch=switch))
    if (purpose := detail["purpose"].partition(":")[0]) in _PURPOSES:
        sentences.append(admin_text(language, f"purpose_{purpose}"))
    return sentences


def _placeholders_in(entry: LedgerEntry) -> dict[str, int]:
    """How many distinct ones of each kind. A bare PERSON_1 is a user's own word."""
    found = (match for text in entry.texts if "[" in text for match in placeholders.ANY_STYLE.finditer(text))
    kinds = {
        match[0]: placeholders.kind_of(match).value
        for match in found
        if match[0] == placeholders.canonical(match)
    }
    return Counter(kinds.values())


def _listed(counts: dict[str, int], language: Language) -> str:
    kinds = (f"{say(language, f'reply.kind_{kind}')} ×{count}" for kind, count in counts.items())
    return say(language, "reply.between_items").join(kinds)


def _change(entry: LedgerEntry, language: Language) -> str:
    text = partial(admin_text, language)
    match entry.detail:
        case {"change": "cloud", "to": switch}:
            return text("change_cloud", to=text(f"switch_{switch}"))
        case {"change": "company_stop", "to": stop}:
            return text("change_company_stop" if stop else "change_company_resume")
        case {"change": "local_hold", "to": held}:
            return text("change_hold" if held else "change_release")
        case {"change": "report" | "access" as change, "to": outcome}:
            return text(f"change_{change}_{outcome}")
        case {"change": change, "weakened": weakened}:
            counts = {name: f"{value:,}" for name, value in entry.detail.items() if isinstance(value, int)}
            sentences = [text(f"edit_{change}", **entry.detail), text("edit_counts", **counts)]
            sentences += [text("edit_weakened", **counts)] if weakened else []
            return (" " if language == "en" else "").join(sentences)
        case {"change": "glossary_add", "kind": kind}:
            return text("change_glossary_add", kind=text(f"term_{kind}"))
        case {"change": change} if has_text(f"admin.change_{change}"):
            return text(f"change_{change}", **entry.detail)
    raise KeyError("change")
