"""From probabilities to an opinion. A doubtful word is masked; a doubtful message stays local."""

import re
from dataclasses import replace

from pipeline.guard.encoder.adapter import ACTS, INTENTS, Thresholds
from pipeline.guard.encoder.full_names import with_whole_names
from pipeline.guard.encoder.reading import Reading
from pipeline.guard.encoder.spans import Span, find_amounts, find_spans
from pipeline.guard.encoder.tokens import Tokens
from pipeline.guard.encoder.well_known import NO_BRANDS, without_well_known
from pipeline.guard.verdict import SEALED_KINDS, Finding, Intent, Kind, Level, Opinion, Reason

_SHORT_NUMBER = re.compile(r"\W*\d{1,3}\W*")
_FILE_NAME = re.compile(r"[^/@]+\.(?:pdf|docx?|xlsx?|pptx?|csv|txt|png|jpe?g|json|ya?ml|log)", re.IGNORECASE)
# An acronym, or camelCase with a longer start than MacKay's.
_IDENTIFIER = re.compile(r"^[A-Z]{2,4}$|^\S*[a-z]{3}[A-Z]\S*$")
_VARIABLE = re.compile(r"(?:[a-z]+\.)*[A-Z]+(?:_[A-Z]*)+\W?")
_HEXADECIMAL = re.compile(r"\W*[0-9a-f][0-9a-f-]{6,}\W*", re.IGNORECASE)
_HASH_LABEL = re.compile(r"(?:\b(?i:commit|digest|checksum|md5|sha\d*)|[a-z]Id|_id)\W{0,4}$")
# The id of a session or of a secret is as good as a password.
_GRANTS_ACCESS = re.compile("sess|secret|auth|access|key|token_?id", re.IGNORECASE)
_LABEL_REACH = 24
_LIKELY = 0.5
# Calling a team costs more, when wrong, than a plain answer does.
_CONFIDENT = 0.8
_CERTAIN = 0.9
# In a hand-over, a masked ordinary word costs little and a missed name is a leak.
_SENSITIVE_SPAN = 0.03
_SENSITIVE_AMOUNT = 0.3
_REASON = 0.35
# A follow-up that is taken to stand alone is answered without what it refers to.
_LEANS = 0.15
# "Make it Friday" reads much the same after a draft as after a booking, and drafts are more common.
_MORE_TO_ACT_ON_FOLLOW_UP = 0.25
_LEVEL_A_KINDS = SEALED_KINDS | {Kind.ORG, Kind.ADDRESS}


def decide(
    text: str, tokens: Tokens, reading: Reading, thresholds: Thresholds, *, sensitive: bool = False
) -> Opinion:
    """The opinion of a text that is read alone."""
    private, secret = float(reading.levels[Level.B]), float(reading.levels[Level.A])
    faintest = (
        _SENSITIVE_SPAN if sensitive else min(thresholds.span, thresholds.person, thresholds.span_if_private)
    )
    suspected = find_spans(text, tokens, reading, faintest)
    maskable = _worth_masking(text, suspected)
    # A text that is masked anyway has every suspected word masked, since each costs little more.
    is_masked = any(span.confidence >= _enough_to_mask(span, private, thresholds) for span in maskable)
    doubt = thresholds.local_with_span if is_masked else thresholds.local
    stays_local = secret >= _for_long_text(doubt, reading.windows)
    may_be_code = secret < _LIKELY or any(_is_labelled_hash(text, span) for span in suspected)
    if stays_local and may_be_code and _reasons(reading) == {Reason.CREDENTIAL}:
        # Hashes and code that handles keys raise this doubt too. A real credential can be pointed at.
        stays_local = any(span.confidence >= thresholds.span for span in maskable)

    if stays_local and secret >= _LIKELY:
        level = Level.A
        # A well-known firm may be the customer. The local model needs the words that were only suspected.
        spans = without_well_known(text, [span for span in suspected if span.confidence >= _LIKELY], "titles")
        spans += [span for span in maskable if span.confidence < _LIKELY] if sensitive else []
    else:
        spans = maskable if is_masked or (sensitive and stays_local) else []
        nothing_to_mask = not suspected and private >= _for_long_text(_CERTAIN, reading.windows)
        level = Level.B if spans or nothing_to_mask else Level.C
    amounts = find_amounts(text, tokens, reading, _SENSITIVE_AMOUNT if sensitive else _LIKELY)
    opinion = Opinion(
        level=level,
        unsure=stays_local and level is not Level.A,
        findings=_findings(text, spans, level),
        reasons=_reasons(reading) if stays_local else frozenset(),
        amounts=tuple(_finding(text, span, Level.C) for span in amounts),
        leans=False,
    )
    return _with_task(opinion, reading, _LIKELY)


def in_context(alone: Opinion, text: str, tokens: Tokens, continued: Reading) -> Opinion:
    """Adds what the earlier message reveals, given the reading of the text's first window after it.

    Only what is likely counts: mere doubt would spread from a private turn to each harmless one after it.
    """
    opinion = replace(alone, leans=continued.leans >= _LEANS)
    if len(continued.kinds) == len(tokens.ids):
        opinion = _with_task(opinion, continued, _LIKELY + _MORE_TO_ACT_ON_FOLLOW_UP * continued.leans)
    spans = find_spans(text, tokens, continued, _LIKELY)
    if continued.levels[Level.A] >= _CONFIDENT:
        opinion = replace(opinion, level=Level.A, unsure=False, reasons=alone.reasons | _reasons(continued))
    elif spans := [span for span in _worth_masking(text, spans) if span.confidence >= _CONFIDENT]:
        opinion = replace(opinion, level=max(alone.level, Level.B))
    added = [each for each in _findings(text, spans, opinion.level) if not _is_among(each, alone.findings)]
    return replace(opinion, findings=(*alone.findings, *added))


def _enough_to_mask(span: Span, private: float, thresholds: Thresholds) -> float:
    if private >= _LIKELY:
        return thresholds.span_if_private
    return thresholds.person if span.kind is Kind.PERSON else thresholds.span


def _is_among(finding: Finding, others: tuple[Finding, ...]) -> bool:
    return any(
        (each.start, each.end, each.kind) == (finding.start, finding.end, finding.kind) for each in others
    )


def _for_long_text(threshold: float, windows: int) -> float:
    """Of fifty harmless windows one will look doubtful, so more windows need greater odds."""
    odds = threshold / (1 - threshold) * windows
    return min(odds / (1 + odds), max(threshold, _CONFIDENT))


def _worth_masking(text: str, spans: list[Span]) -> list[Span]:
    spans = [span for span in spans if not _is_harmless_by_shape(text, span)]
    # Many a brand is also somebody's name, so where the model reads a person, no brand clears it.
    people = [span for span in spans if span.kind is Kind.PERSON and span.confidence >= _CERTAIN]
    kept = {*without_well_known(text, spans), *without_well_known(text, people, NO_BRANDS)}
    return [span for span in spans if span in kept]


def _is_harmless_by_shape(text: str, span: Span) -> bool:
    """A status code, a count or a hash; a file's name, code or part of a word that is taken for a name."""
    value = text[span.start : span.end]
    return bool(
        _SHORT_NUMBER.fullmatch(value)
        or (span.kind is Kind.HOST and _FILE_NAME.fullmatch(value))
        or _is_labelled_hash(text, span)
        or (span.kind is Kind.PERSON and span.confidence < _CONFIDENT and _IDENTIFIER.search(value))
        or (span.confidence < _LIKELY and _VARIABLE.fullmatch(value))
        or (len(value) == 1 and span.confidence < _LIKELY)
    )


def _is_labelled_hash(text: str, span: Span) -> bool:
    before = text[max(span.start - _LABEL_REACH, 0) : span.start]
    is_hash = span.kind is Kind.SECRET and _HEXADECIMAL.fullmatch(text, span.start, span.end)
    return bool(is_hash and _HASH_LABEL.search(before)) and not _GRANTS_ACCESS.search(before)


def _findings(text: str, spans: list[Span], text_level: Level) -> tuple[Finding, ...]:
    findings = []
    for span in with_whole_names(text, spans):
        if span.kind in SEALED_KINDS and span.confidence < (_LIKELY if text_level is Level.A else _CERTAIN):
            # A sealed value never comes back in the answer, which is too much to do on suspicion.
            span = replace(span, kind=Kind.TERM)
        findings.append(_finding(text, span, text_level if span.kind in _LEVEL_A_KINDS else Level.B))
    return tuple(findings)


def _finding(text: str, span: Span, level: Level) -> Finding:
    return Finding(
        span.start, span.end, text[span.start : span.end], span.kind, level, "encoder", span.confidence
    )


def _reasons(reading: Reading) -> frozenset[Reason]:
    """For a doubtful text, the reasons that it would have if it were A."""
    shares = reading.reasons / reading.levels[Level.A]
    enough = min(_REASON, shares.max())
    return frozenset(reason for reason, share in zip(Reason, shares, strict=True) if share >= enough)


def _with_task(opinion: Opinion, reading: Reading, enough_to_act: float) -> Opinion:
    need_team = reading.need_team >= _CONFIDENT or reading.cross_tool >= _CONFIDENT
    cross_tool = need_team and reading.cross_tool >= _LIKELY
    return replace(
        opinion, intent=_intent(reading, enough_to_act), need_team=need_team, cross_tool=cross_tool
    )


def _intent(reading: Reading, enough_to_act: float) -> Intent:
    """First whether to act at all, since doubt between two tools is no reason to use neither."""
    shares = dict(zip(INTENTS, reading.intents.tolist(), strict=True))
    acts = reading.acts >= enough_to_act
    return max((intent for intent in INTENTS if (intent in ACTS) == acts), key=shares.__getitem__)
