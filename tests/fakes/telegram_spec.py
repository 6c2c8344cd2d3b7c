"""Checks calls and updates against the specification of Bot API 10.1 (core.telegram.org/bots/api).

telegram_spec.json holds the methods that Sluice calls and the types that they take. Each is its fields, of
which the optional end in `?`, or a list of its subtypes. Add a method there before Sluice calls it.
"""

import json
from pathlib import Path

_SPEC = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
_PLAIN = {"String": str, "Integer": int, "Boolean": bool, "Float": float, "InputFile": tuple}


def type_faults(name, value, where=""):
    """`name` is a type's or, with its parameters as the `value`, a method's."""
    where, shape = where or name, _SPEC.get(name)
    if name in _PLAIN:
        return [] if type(value) is _PLAIN[name] else [f"{where} is not {name}"]
    if name.startswith("Array of ") and isinstance(value, list):
        return [fault for item in value for fault in type_faults(name.removeprefix("Array of "), item, where)]
    if isinstance(shape, list):
        return _closest(shape, value, where)
    if shape is None or not isinstance(value, dict):
        return [f"{where} is not {name} as specified"]
    faults = [f"{where} lacks {field}" for field in shape if not field.endswith("?") and field not in value]
    for field, given in value.items():
        types = shape.get(field) or shape.get(f"{field}?")
        faults += _closest(types, given, f"{where}.{field}") if types else [f"{where} has no {field}"]
    return faults


def _closest(names, value, where):
    return min((type_faults(name, value, where) for name in names), key=len)
