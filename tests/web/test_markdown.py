"""The tree that an answer becomes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.http.web.markdown import markdown_tree


def written(nodes):
    return "".join(
        node if isinstance(node, str) else f"{{{node['tag']} {written(node['children'])}}}" for node in nodes
    )


def links(nodes):
    for node in (each for each in nodes if isinstance(each, dict)):
        yield from [node] if node["tag"] == "a" else links(node["children"])


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("<script>x</script>", "{p <script>x</script>}"),
        ("![logo](https://example.com/a.png)", "{p logo ({a https://example.com/a.png})}"),
        ("[bank](https://example.com/?n=Maria)", "{p bank ({a https://example.com/?n=Maria})}"),
        ("[x](javascript:alert(1))", "{p [x](javascript:alert(1))}"),
        ("見 https://example.com/a。", "{p 見 {a https://example.com/a}。}"),
        (
            "[PHONE_1](mobile)\n\n[PHONE_2]: https://example.com",
            "{p [PHONE_1](mobile)}{p [PHONE_2]: {a https://example.com}}",
        ),
        ("**重點：**文字 2 ** 3", "{p {strong 重點：}文字 2 ** 3}"),
        ("Regards,\nAnna", "{p Regards,{br }Anna}"),
        ("|a|\n|-|\n|b<br>c|", "{table {thead {tr {th a}}}{tbody {tr {td b{br }c}}}}"),
        ("- a\n- `b`\n```py\nunfinished", "{ul {li a}{li {code b}}}{pre unfinished}"),
    ],
)
def test_what_markdown_becomes(text, tree):
    assert written(markdown_tree(text)) == tree


def test_endless_nesting_is_flattened():
    assert json.dumps(markdown_tree("*a " * 1500 + "middle" + " b*" * 1500)).count("middle") == 1


PIECES = [
    "[",
    "]",
    "(",
    ")",
    "!",
    "<",
    ">",
    "*",
    "`",
    "|",
    "-",
    "\n",
    " ",
    "a",
    "https://e.co/",
    "javascript:",
    "&#106;",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_a_link_always_shows_where_it_leads(text):
    for link in links(markdown_tree(text)):
        assert link["href"].startswith(("https://", "mailto:")) and link["children"] == [link["href"]]
