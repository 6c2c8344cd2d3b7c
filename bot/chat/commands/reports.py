"""Reports of a wrong level, and the glossary that admins build from them."""

from dataclasses import replace

from bot.chat.context import Context
from bot.chat.messages import Reply
from bot.chat.translator import Translator, Verbatim
from pipeline.guard.glossary import Unconfirmed
from pipeline.guard.glossary_edits import Loss, add_row, remove_term
from pipeline.guard.glossary_rows import KINDS, GlossaryError, make_row
from pipeline.guard.verdict import Level
from pipeline.reports import Report

_REPORTS_SHOWN = 5
_EXCERPT_CHARACTERS = 1000
_CONFIRMED = "!"


async def wrong(context: Context) -> list[Reply]:
    if (found := await context.store.conversations.find(context.incoming.text)) is None:
        return context.decline("reply.stale_button")
    if (turn := found[1]).user != context.incoming.user:
        return context.decline("reply.not_your_button")
    others = [level.name for level in sorted(Level, reverse=True) if level is not turn.own_level]
    rows = [[context.translator.button(f"level_{name}", f"report:{name}:{turn.trace}")] for name in others]
    return context.reply("report_choose", rows, level=turn.own_level.name)


async def report(context: Context) -> list[Reply]:
    level, _, trace = context.incoming.text.partition(":")
    filed = level in Level.__members__ and await context.sluice.reports.file(
        trace, context.incoming.user, Level[level]
    )
    if not filed:
        return context.decline("reply.stale_button")
    replies = context.rewrite("report_filed")
    for admin in context.users.admins:
        replies.append(await _card(context, Reply(admin), await context.translator_for(admin), filed))
    return replies


async def reports(context: Context) -> list[Reply]:
    if not (pending := await context.sluice.reports.pending()):
        return context.reply("no_reports")
    shown = pending[:_REPORTS_SHOWN]
    replies = context.reply_privately(context.translator.say("reports", shown=len(shown), count=len(pending)))
    for each in shown:
        replies.append(await _card(context, context.privately, context.translator, each))
    return replies


async def settle(context: Context) -> list[Reply]:
    choice, _, trace = context.incoming.text.partition(":")
    found = await context.sluice.reports.get(trace)
    if found is None or (found.from_web and not context.front.stays_in_house):
        return context.rewrite("report_gone")
    if choice == "case":
        await context.sluice.reports.to_case(trace, by=context.incoming.user)
        return context.rewrite("report_case")
    if choice == "dismiss":
        await context.sluice.reports.close(trace, "dismissed", by=context.incoming.user)
        return context.rewrite("report_dismissed")
    if (suggestion := _suggestions(found).get(choice.removesuffix(_CONFIRMED))) is None:
        return context.decline("reply.stale_button")
    term, kind = suggestion
    accepted = [Loss(" ".join(term.split()), None, "allow")] if choice.endswith(_CONFIRMED) else []
    try:
        await context.sluice.reports.to_glossary(
            trace, term, kind, by=context.incoming.user, accepted=accepted
        )
    except Unconfirmed:
        translator = await context.with_vault(context.translator, trace)
        rows = [[translator.button("allow_term", f"settle:{choice}{_CONFIRMED}:{trace}")]]
        return [replace(context.here, text=translator.say("glossary_allow_warning", term=term), buttons=rows)]
    except GlossaryError as error:
        return context.reply("glossary_failed", problem=error.in_language(context.translator.language))
    return context.rewrite("glossary_added", kind=_kind_name(context.translator, kind))


async def glossary(context: Context) -> list[Reply]:
    editor, admin = context.sluice.glossary_editor, context.incoming.user
    if context.incoming.documents:
        return context.reply("glossary_no_upload")
    try:
        match context.incoming.text.split():
            case ["add", kind, *words] if kind.lower() in KINDS and words:
                term, _, aliases = " ".join(words).partition("|")
                edit, named = (
                    add_row(make_row(term, kind, aliases)),
                    _kind_name(context.translator, kind.lower()),
                )
                try:
                    await editor.apply("add", edit, by=admin)
                except Unconfirmed as unconfirmed:
                    await editor.apply_at_once("add", edit, by=admin)
                    return context.reply("glossary_weakened", kind=named, count=len(unconfirmed.losses))
                return context.reply("glossary_added", kind=named)
            case ["remove", *words] if words:
                change, _ = await editor.apply_at_once("remove", remove_term(" ".join(words)), by=admin)
                return context.reply("glossary_removed" if change else "glossary_unlisted")
    except GlossaryError as error:
        return context.reply("glossary_failed", problem=error.in_language(context.translator.language))
    return context.reply("glossary_usage", count=len(context.sluice.guard.scanner.glossary))


def _kind_name(translator: Translator, kind: str) -> str:
    return translator.say(f"admin.term_{kind}").lower()


def _suggestions(report: Report) -> dict[str, tuple[str, str]]:
    """By a name that holds the wanted level, so that a button of an earlier filing matches nothing."""
    return {f"{report.wanted.name}{place}": each for place, each in enumerate(report.suggestions)}


async def _card(context: Context, to: Reply, translator: Translator, report: Report) -> Reply:
    if report.from_web and not context.front.stays_in_house:
        return replace(to, replaces=None, text=translator.say("report_from_web"))
    translator = await context.with_vault(translator, report.trace)
    excerpt = report.text[:_EXCERPT_CHARACTERS] + ("…" if len(report.text) > _EXCERPT_CHARACTERS else "")
    text = translator.say(
        "report",
        user=Verbatim(report.user),
        level=report.level.name,
        wanted=report.wanted.name,
        text=Verbatim(excerpt),
    )
    rows = [
        [
            translator.button(
                "suggestion", f"settle:{name}:{report.trace}", term=term, kind=_kind_name(translator, kind)
            )
        ]
        for name, (term, kind) in _suggestions(report).items()
    ]
    rows.append(
        [translator.button(choice, f"settle:{choice}:{report.trace}") for choice in ("case", "dismiss")]
    )
    return replace(to, replaces=None, text=text, buttons=rows)
