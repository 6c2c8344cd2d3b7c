"""Tells a host or user that names somebody from those that every system or manual has."""

import re

from pipeline.guard.samples import generic_words

_WORD = re.compile(r"[^\W\d_]+")
_PUBLIC_SITE = re.compile(r".*\.(com|org|net|io|dev|gov|edu|ai|co|app|cloud|invalid|test|[a-z]{2})")
_STAND_IN = re.compile(r"^(my|your|some|remote|local|host|server)|example")
_ATTRIBUTE = re.compile(
    r"(self|this|args|cls|config|settings|options|os|env|req|request)\..*|.*\.(host|(host|user)?name)"
)


def own_name(value: str) -> bool:
    """Not made of generic words alone, as `www-data`, `myserver` and `test_user2` are."""
    letters = "".join(_WORD.findall(value))
    return len(value) > 1 and not (generic_words().fullmatch(letters) or _ATTRIBUTE.fullmatch(value))


def own_machine(value: str) -> bool:
    """Where a machine wrote its own name, a plain one such as `web01` or `prod-db` is real too."""
    return own_name(value) or not (value.isalpha() or _STAND_IN.search(value))


def own_host(value: str) -> bool:
    """A name that a program connects to is, under a public domain, most often a public service."""
    is_generated = value.startswith(("ip-", "desktop-", "laptop-", "win-"))
    return is_generated or (own_name(value) and not _PUBLIC_SITE.fullmatch(value))


def capital_users(typed: str) -> bool:
    return "/Users" in typed
