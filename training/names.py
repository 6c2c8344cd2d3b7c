"""Another person's name of the same shape."""

import re

from training.pools import Pools, has_han

_CHINESE_TITLE = re.compile(
    "(副?[總总][經经]理|董事[長长]|副?[總总][監监]?|[經经協协襄副]理|主[任管委]|[課课組组廠厂處处部科店院校所][長长]|先生|小姐|女士|"
    "太太|老[師师闆板]|[醫医律藥药][師师生]|[師师]傅|教授|博士|同[學学]|特助|秘[書书]|[會会][計计][師师]?|[阿大]?[哥姐姊叔姨伯]|[工董桑])$"
)
_TITLES = (
    "經理",
    "總",
    "工",
    "哥",
    "姐",
    "主任",
    "課長",
    "副理",
    "協理",
    "老師",
    "師傅",
    "廠長",
    "董",
    "組長",
)


def other_name(name: str, pools: Pools) -> str:
    if not has_han(name):
        return _latin_name(name, pools)
    if re.search("[A-Za-z]", name):
        return re.sub("[A-Za-z]+", lambda word: _latin_name(word[0], pools), name)
    return _chinese_name(name, pools)


def _chinese_name(name: str, pools: Pools) -> str:
    surname = pools.word("surnames-common" if pools.chance(0.65) else "surnames")
    first, second = pools.character("given-characters"), pools.character("given-characters")
    if (title := _CHINESE_TITLE.search(name)) and title.start():
        stem = (
            surname if title.start() == 1 else pools.random.choice([first + second, surname + first + second])
        )
        # 先生 and 小姐 hint at an outsider, so they must not turn into a colleague's title.
        return stem + (pools.random.choice(_TITLES) if title[0] in _TITLES else title[0])
    if len(name) >= 3:
        # The names in textbooks are real people's too.
        if pools.chance(0.06):
            return pools.word("stock-names-zh")
        return surname + first + (second if pools.chance(0.8) else "")
    return pools.random.choices(
        [
            first + second,
            surname + first,
            "小" + surname,
            "老" + surname,
            "阿" + first,
            "小" + first,
            first * 2,
        ],
        weights=[8, 6, 2, 2, 2, 1, 1],
    )[0]


def _latin_name(name: str, pools: Pools) -> str:
    given, family = _given_and_family(pools)
    if " " in name:
        middle = pools.random.choices(
            ["", f"{family[-1].upper()}. ", f"{_given_and_family(pools)[0]} "], [16, 2, 1]
        )
        other = f"{given} {middle[0]}{family}"
        if "," in name:
            other = f"{family}, {given}"
    elif re.search(r"\d", name) or (re.search("[._]", name) and pools.chance(0.3)):
        return _handle(given, family, pools)
    elif joiner := re.search("[._]", name):
        other = f"{given}{joiner[0]}{family}".replace(" ", "")
    elif name.islower() and pools.chance(0.06):
        other = given[0] + family.replace(" ", "")
    else:
        other = given if pools.chance(0.75) else family
    return other.lower() if name.islower() else other.upper() if name.isupper() else other


def _given_and_family(pools: Pools) -> tuple[str, str]:
    if pools.chance(0.08):
        given = pools.word("syllables") + pools.random.choice(["", "", "-"]) + pools.word("syllables")
        return given.capitalize(), pools.word("family-names")
    faker = pools.faker()
    given = pools.word("given-names") if pools.chance(0.2) else faker.first_name()
    family = pools.word("family-names") if pools.chance(0.08) else faker.last_name()
    if rare := pools.real_word("person", share=0.2):
        return (rare.title(), family) if pools.chance(0.35) else (given, rare.title())
    return given, family


def _handle(given: str, family: str, pools: Pools) -> str:
    """A user name, as on a server or a social network."""
    choice = pools.random.choice
    word = choice([pools.word("code-names-en"), pools.invented_word()])
    first, second = choice(
        [(given, family), (given[0], family), (given, family[0]), (given, word), (word, given), (word, "")]
    )
    handle = first + choice(["", "", "", "_", "."]) * bool(second) + second
    handle += choice(["", "", str(pools.random.randint(1, 99)), str(pools.random.randint(100, 2010))])
    return (handle.lower() if pools.chance(0.7) else handle).replace(" ", "")
