"""A ledger entry in plain words."""

from bot.http.admin.page import admin_text
from config.texts import Language, say
from pipeline.store.ledger import CLOUD_CALL, EXPIRY, FORGET, LedgerEntry

_PURPOSES = ("facet", "merge", "candidate", "arbiter", "part", "combine")
_PLAIN_CHANGES = (
    "sign_in",
    "key_add",
    "key_limits",
    "key_revoke",
    "restore",
    "repair",
    "chat_moved",
    "glossary_upload",
    "glossary_download",
    "glossary_remove",
)


def explain(entry: LedgerEntry, language: Language) -> str:
    """Why a call was allowed, or what a change was."""
    if entry.kind == CLOUD_CALL:
        return (" " if language == "en" else "").join(_why_allowed(entry, language))
    if entry.kind == FORGET:
        return admin_text(language, "change_forget", count=len(entry.detail["payloads"]))
    if entry.kind == EXPIRY:
        return admin_text(language, "change_expiry", **entry.detail)
    return _change(entry, language)


def _why_allowed(entry: LedgerEntry, language: Language) -> list[str]:
    detail = entry.detail
    if hand_over := detail.get("hand_over"):
        sentences = [admin_text(language, f"hand_over_{hand_over}", approved_by=detail.get("approved_by"))]
    else:
        sentences = [admin_text(language, f"allowed_{entry.level}")]
    if detail["masked"]:
        kinds = (
            f"{say(language, f'reply.kind_{kind}')} ×{count}" for kind, count in detail["masked"].items()
        )
        listed = (", " if language == "en" else "、").join(kinds)
        sentences.append(admin_text(language, "allowed_masked", what=listed))
    switch = admin_text(language, f"switch_{detail['switch']}")
    sentences.append(admin_text(language, "allowed_switch", switch=switch))
    if (purpose := detail["purpose"].partition(":")[0]) in _PURPOSES:
        sentences.append(admin_text(language, f"purpose_{purpose}"))
    return sentences


def _change(entry: LedgerEntry, language: Language) -> str:
    match entry.detail:
        case {"change": "cloud", "to": switch}:
            return admin_text(language, "change_cloud", to=admin_text(language, f"switch_{switch}"))
        case {"change": "company_stop", "to": stop}:
            return admin_text(language, "change_company_stop" if stop else "change_company_resume")
        case {"change": "local_hold", "to": held}:
            return admin_text(language, "change_hold" if held else "change_release")
        case {"change": "report" | "access" as change, "to": outcome}:
            return admin_text(language, f"change_{change}_{outcome}")
        case {"change": "glossary_add", "kind": kind}:
            return admin_text(language, "change_glossary_add", kind=admin_text(language, f"term_{kind}"))
        case {"change": change} if change in _PLAIN_CHANGES:
            return admin_text(language, f"change_{change}", **entry.detail)
    return ", ".join(f"{name}: {value}" for name, value in entry.detail.items())
