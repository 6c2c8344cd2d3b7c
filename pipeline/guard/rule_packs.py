"""Loads the shipped rules and the company's own."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import re2

from config.guard import GuardSettings, PatternSettings
from config.section import ConfigError
from pipeline.guard.checks import CHECKS
from pipeline.guard.normalise import Folded, fold
from pipeline.guard.rules import Rule, Shortlist, compile_pattern
from pipeline.guard.verdict import Kind, Level

_ALONE_IN_A_CELL = r"""(?m)(?:^|[\t|,;])[ "'*`]*(?:{})[ "'*`:.]*(?:[\t|,;]|$)"""
_PART = re.compile(r"<<(\w+)>>")


@cache
def _shipped(table: str) -> dict[str, Any]:
    """Every pack's `[parts]`, or every pack's `[rules]`."""
    packs = sorted((files("config") / "rules").iterdir(), key=lambda file: file.name)
    texts = (pack.read_text(encoding="utf-8") for pack in packs if pack.name.endswith(".toml"))
    return {name: entry for text in texts for name, entry in tomllib.loads(text).get(table, {}).items()}


def expand(pattern: str) -> str:
    """Fills in `<<parts>>`, and joins a pattern that is laid out over several lines."""
    return _PART.sub(lambda match: f"(?:{expand(_shipped('parts')[match[1]])})", pattern.replace("\n", ""))


@cache
def shipped_rules() -> tuple[Rule, ...]:
    def rule(name: str, table: dict[str, Any]) -> Rule:
        converters: dict[str, Callable[[Any], Any]] = {
            "kind": Kind,
            "level": Level.__getitem__,
            "pattern": lambda pattern: compile_pattern(expand(pattern)),
            "unless_after": lambda pattern: compile_pattern(f"(?:{expand(pattern)})$"),
            "unless_before": lambda pattern: compile_pattern(expand(pattern)),
            "column": lambda title: compile_pattern(_ALONE_IN_A_CELL.format(expand(title))),
            "check": CHECKS.__getitem__,
            "cased_check": CHECKS.__getitem__,
            "finds": tuple,
            "ignores": tuple,
        }
        fields = {"level": "A"} | table
        return Rule(name, **{key: converters.get(key, lambda same: same)(fields[key]) for key in fields})

    return tuple(rule(name, table) for name, table in _shipped("rules").items())


@cache
def shipped_shortlist() -> Shortlist:
    return Shortlist(shipped_rules())


def company_rules(settings: GuardSettings) -> tuple[Rule, ...]:
    rules = [_own_rule(name, own) for name, own in settings.patterns.items()]
    if domains := "|".join(re.escape(fold(domain)) for domain in settings.company_domains):
        host = rf"\b(?:[a-z0-9-]+\.)*(?:{domains})\b"
        for kind, pattern in ((Kind.HOST, host), (Kind.EMAIL, rf"\b[\w.%+'-]+@{host}")):
            rules.append(Rule(f"company_{kind}", kind, Level.B, compile_pattern(pattern), keeps_samples=True))
    return tuple(rules)


def _own_rule(name: str, own: PatternSettings) -> Rule:
    setting = f"guard.patterns.{name}"
    try:
        pattern = compile_pattern(own.pattern)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ConfigError(f"{setting}: {reason}. RE2 has no look-around and no back-references.") from None
    if pattern.fullmatch(b""):
        raise ConfigError(f"{setting} matches empty text. Require at least one character.")
    rule = Rule(name, Kind(own.kind), Level[own.level], pattern, keeps_samples=True)
    for key, examples, expected in (("finds", own.finds, True), ("ignores", own.ignores, False)):
        for number, example in enumerate(examples, 1):
            if any(rule.search(Folded(example))) != expected:
                raise ConfigError(f"{setting} fails example {number} of `{key}`. Mend one or the other.")
    return rule
