"""What a pattern cannot test. A rule names one of these modules' functions, which gets the folded value."""

from collections.abc import Callable
from inspect import getmembers, isfunction

from pipeline.guard.checks import addresses, credentials, machines, numbers

Check = Callable[[str], bool]

CHECKS: dict[str, Check] = {
    name: check
    for module in (addresses, credentials, machines, numbers)
    for name, check in getmembers(module, isfunction)
}
