"""Markdown as a tree of plain values. The page builds its elements from that, and parses no HTML."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

Node = str | dict[str, Any]
"""Text, or an element: its `tag`, its `children`, and `href`, `start`, `align` or `language`."""

# Emphasis can be nested deeper than JSON can be written.
_DEEPEST = 30
_ADDRESS = r"https?://[^\s<>\"'`\[\]\u2018-\u201f\u3000-\u303f\uff00-\uffef]*[A-Za-z0-9/=_#-]"
# CommonMark leaves **重點：**文字 as it is, and models write that all the time. In a table they write <br>.
_IN_TEXT = re.compile(
    rf"(?P<href>{_ADDRESS})|\*\*(?=\S)(?P<strong>[^*\n]{{0,200}}[^\s\x00-\x7f])\*\*|<br ?/?>"
)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Anything else stays text, as does `[PHONE_1](mobile)`."""
        return url.lower().startswith(("http://", "https://", "mailto:"))


# A line such as `[PHONE_1]: https://…` would vanish as the definition of a reference.
_PARSER = (
    _Parser("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable("reference")
)


def markdown_tree(text: str) -> list[Node]:
    return _nodes(_PARSER.parse(text))


def _nodes(tokens: list[Token]) -> list[Node]:
    open_elements: list[tuple[Token | None, list[Node]]] = [(None, [])]
    for token in tokens:
        if token.nesting == 1:
            open_elements.append((token, []))
        elif token.nesting == -1:
            opening, children = open_elements.pop()
            assert opening
            is_too_deep = len(open_elements) > _DEEPEST
            open_elements[-1][1].extend(children if is_too_deep else _element(opening, children))
        else:
            open_elements[-1][1].extend(_leaf(token))
    return open_elements[0][1]


def _element(token: Token, children: list[Node]) -> list[Node]:
    if token.hidden:
        return children
    if token.tag == "a":
        return _link(str(token.attrs["href"]), children)
    element: dict[str, Any] = {"tag": token.tag, "children": children}
    if "start" in token.attrs:
        element["start"] = token.attrs["start"]
    if "style" in token.attrs:
        element["align"] = str(token.attrs["style"]).removeprefix("text-align:")
    return [element]


def _leaf(token: Token) -> list[Node]:
    match token.type:
        case "inline":
            return _nodes(token.children or [])
        case "fence" | "code_block":
            language = next(iter(token.info.split()), "")[:30]
            return [{"tag": "pre", "language": language, "children": [token.content.removesuffix("\n")]}]
        case "code_inline":
            return [{"tag": "code", "children": [token.content]}]
        case "softbreak" | "hardbreak" | "hr":
            return [{"tag": token.tag, "children": []}]
        case "image":
            return _link(str(token.attrs["src"]), [token.content] if token.content else [])
    return _text(token.content)


def _link(href: str, label: list[Node]) -> list[Node]:
    """Only the address is clickable, and it shows whole: a model could hide a restored name in it."""
    link: Node = {"tag": "a", "href": href, "children": [href]}
    says_nothing_more = label in ([], [link], [href], [href.removeprefix("mailto:")])
    return [link] if says_nothing_more else [*label, " (", link, ")"]


def _text(text: str) -> list[Node]:
    nodes, reach = list[Node](), 0
    for match in _IN_TEXT.finditer(text):
        nodes.append(text[reach : match.start()])
        if match["href"]:
            nodes += _link(match["href"], [])
        else:
            nodes.append(
                {"tag": "strong", "children": [match["strong"]]}
                if match["strong"]
                else {"tag": "br", "children": []}
            )
        reach = match.end()
    return [each for each in (*nodes, text[reach:]) if each]
