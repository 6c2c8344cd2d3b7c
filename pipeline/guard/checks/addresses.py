"""Tells street, mail and network addresses from the prose and code that resemble them."""

import ipaddress
import re

_NOT_A_TOP_LEVEL_DOMAIN = frozenset({
    "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "js", "ts", "py", "md", "gz", "json", "css", "html",
    "txt", "log", "conf", "patch", "service", "socket", "timer", "target", "mount", "scope", "slice",
    "internal", "intranet", "intra", "corp", "lan", "local", "localdomain",
})  # fmt: skip
_NOT_A_CHINESE_STREET = re.compile(
    "(网|电|线|回|思|套|链|管|支|通|走|高速公|铁)路[^段巷弄路街]*$|逛街|[月周第]\\d+号"
)
_NOT_IN_A_STREET_NAME = frozenset({
    "a", "an", "the", "to", "of", "in", "on", "at", "by", "for", "from", "with", "and", "or", "is", "are",
    "was", "be", "as", "that", "this", "my", "your", "our", "their", "his", "her", "its", "per", "each",
    "any", "some", "no", "one", "way", "ways", "minute", "minutes", "min", "hour", "hours", "day", "days",
    "year", "years", "mile", "miles", "km",
    "mph", "kph", "kilometer", "kilometers", "meter", "inch", "inches", "foot", "cm",
    "meters", "feet", "gb", "tb", "mb", "hard", "flash", "usb",
    "disk", "ssd", "wheel", "different", "best", "star", "decimal", "more", "other",
    "line", "row", "column", "page", "port", "index", "offset", "position", "step", "level", "byte",
    "bit", "bits", "bytes", "degree", "test", "tests", "version",
})  # fmt: skip


def private_address(value: str) -> bool:
    try:
        return not ipaddress.ip_interface(value).ip.is_global
    except ValueError:
        return False


def mail_domain(value: str) -> bool:
    """Not `logo@2x.png`, a systemd unit, a login on an internal host, or a matrix product."""
    return value.rpartition(".")[2] not in _NOT_A_TOP_LEVEL_DOMAIN and "@self." not in value


def chinese_address(value: str) -> bool:
    return not _NOT_A_CHINESE_STREET.search(value)


def english_address(value: str) -> bool:
    """The words on the house number's line must be able to name a street."""
    street = re.search(r"\d[a-z]?,? ([a-z][a-z.' -]*)", value)
    return street is None or _NOT_IN_A_STREET_NAME.isdisjoint(street[1].split()[:4])


def labelled_address(value: str) -> bool:
    return _NOT_IN_A_STREET_NAME.isdisjoint(value.split()[:3])
