"""Office's equations on one line, such as `(1/2)` and `√(49)`, and small helpers for XML."""

import re
from xml.etree.ElementTree import Element

from pipeline.files.markup import styled

_ONE_TERM = re.compile(r"[\w.]*|\([^()]*\)")


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def child(element: Element | None, name: str) -> Element | None:
    return None if element is None else next((each for each in element if local_name(each) == name), None)


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """Whatever its namespace."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), default)


def equation_text(element: Element | None) -> str:
    if element is None:
        return ""
    name = local_name(element)

    def part(key: str) -> str:
        return equation_text(child(element, key))

    def each(key: str) -> list[str]:
        return [equation_text(one) for one in element if local_name(one) == key]

    def sign(key: str, default: str) -> str:
        return attribute(child(child(element, f"{name}Pr"), key), "val", default)

    def scripts() -> str:
        return styled(part("sub"), lowered=True) + styled(part("sup"), raised=True)

    match name:
        case "t":
            return element.text or ""
        case "del":
            return ""
        case "f":
            # In brackets, or one and a half would read as 11/2.
            return f"({_term(part('num'))}/{_term(part('den'))})"
        case "rad":
            return f"{styled(part('deg'), raised=True)}√({part('e')})"
        case "sSup" | "sSub" | "sSubSup":
            return _term(part("e")) + scripts()
        case "sPre":
            return scripts() + part("e")
        case "nary":
            return f"{sign('chr', '∫')}{scripts()} {part('e')}"
        case "d":
            return sign("begChr", "(") + sign("sepChr", "|").join(each("e")) + sign("endChr", ")")
        case "func":
            return f"{part('fName')} {_term(part('e'))}"
        case "limLow" | "limUpp":
            return part("e") + styled(part("lim"), lowered=name == "limLow", raised=name == "limUpp")
        case "m":
            return f"[{'; '.join(each('mr'))}]"
        case "mr":
            return ", ".join(each("e"))
        case "eqArr":
            return "; ".join(each("e"))
    return "".join(map(equation_text, element))


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
