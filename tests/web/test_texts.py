"""The page's texts."""

import re
from pathlib import Path

from config.texts import texts_of

WEB = Path(__file__).parents[2] / "bot" / "http" / "web"


def test_every_text_that_the_page_names_exists():
    source = "".join(
        file.read_text(encoding="utf-8") for file in (*WEB.glob("*/*.js"), *WEB.glob("*/*.html"))
    )
    in_templates = set(re.findall(r"\{\{ t\.(\w+)", source))
    named = in_templates | set(re.findall(r'say\("(\w+)"', source))
    assert in_templates and named - texts_of("en", "web").keys() == set()
    # A template would show the dictionary's method in its place.
    assert in_templates.isdisjoint(dir(dict))
