"""Finds sums of money, prices and rates, for a hand-over to mask. A net under the judge's own marks."""

import re
from collections.abc import Iterator

from pipeline.guard.columns import cells_under
from pipeline.guard.normalise import Folded, Span
from pipeline.guard.placeholders import blank_out
from pipeline.guard.spans import merge
from pipeline.guard.verdict import Finding, Kind, Level

# The patterns read folded text: lower case, half width, Simplified.
_FIGURE = r"\d{1,15}(?:[,.']\d{3}){0,5}(?:\.\d{1,6}|,\d\d\b)?"
_RANGE = rf"{_FIGURE}(?:(?:[-~到至]| to ){_FIGURE})?"
_SCALE = (
    r"(?: ?(?:thousand|million|billion|trillion|mn|bn|mil|lakh|crore|grand)\b|(?:k|mm?|b|w)\b|"
    " ?[多个]?[十百千万亿兆]{1,3})"
)
_CODE = (
    "usd|eur|gbp|jpy|cny|rmb|twd|ntd|hkd|sgd|aud|cad|nzd|chf|inr|krw|myr|thb|vnd|sek|nok|dkk|mxn|brl|zar|aed"
)
_CHINESE_CURRENCY = "新?台币|人民币|美[金元]|港[币元]|日[币元圆]|欧元|英镑"
_SIGN = rf"(?:\b(?:nt|us|hk|au?|ca?|nz|s|r))?[$€£¥₹₩₫฿]|\b(?:{_CODE}|nt|rm|rs\.?)|{_CHINESE_CURRENCY}"
_UNIT = (
    rf"(?:{_CODE}|dollars?|euros?|pounds?|yuan|yen|rupees?|cents?|pence|bucks|quid|per ?cent|pct|bps"
    rf"|(?:basis|percentage) points?)\b|[%‰€]|{_CHINESE_CURRENCY}|元|块钱?|个(?:百分)?点|"
    "[折趴]|成[一二三四五六七八九]?"
)
_NUMBER_WORD = (
    "(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion|half a)"
)
_NUMERAL = "[零一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟点多几]"
_MONEY_WORD = (
    r"\b(?:price|cost|fee|salar(?:y|ie)|wage|pay|paid|earn|bonus|budget|revenue|sale|profit|loss|margin|income|"
    r"rate|rent|quote|bid|offer|amount|total|balance|owe|charge|refund|deposit|discount|worth|spen[dt]|ebitda)"
    r"(?:s|e?d)?\b|价|薪|工资|奖金|预算|营收|收入|利润|毛利|净利|成本|费|金额|[总余]额|[合总小]计|租金|款|亏|欠|罚|赔|获利|到手|[汇利费税]率"
)
_COUNTED = (
    " ?(?:[年月日号天个位人次台件份张点时分周页岁]|"
    r"(?:am|pm|st|nd|rd|th|(?:day|week|month|year|hour|unit)s?)\b)"
)
_YEAR = r"(?:19|20)\d\d\b"
_AMOUNT = re.compile(
    rf"(?:{_SIGN}) ?-?{_RANGE}{_SCALE}?(?: ?(?:{_UNIT}))?"
    rf"|(?<![\w.])(?<!\d,(?=\d{{3}}))"
    rf"(?:{_RANGE}(?:{_SCALE}(?:\d{{1,4}}[千百]?(?!\d))?(?: ?(?:{_UNIT}))?| ?(?:{_UNIT})\d?)"
    r"|\d{1,3}(?:,\d{3}){1,5}(?:\.\d{1,4})?(?!\d)|\d{1,12}\.\d\d(?![.\d\w]))"
    rf"|\b{_NUMBER_WORD}(?:(?: and |[ -]){_NUMBER_WORD}){{0,9}}"
    rf"(?: (?:{_UNIT}|grand\b)|(?<=illion)|(?<=thousand))"
    rf"|[百千万]分之(?:{_NUMERAL}{{1,8}}|{_FIGURE})|(?![万亿点多几]|千万){_NUMERAL}{{1,16}}"
    rf"(?:(?<=[万亿千])[一二三四五六七八九]?(?:{_UNIT})?|(?!(?<=一)[块成])(?:{_UNIT})(?![本员功为长立绩果交]))"
    rf"|(?:{_MONEY_WORD})(?:[ :=是为约在到至了共]|格|资|水|用|"
    r"\b(?:is|was|of|at|to|be|by|about|around|me|us|him|her|them)\b){0,8}"
    rf"(?!{_YEAR})(?P<labelled>{_RANGE})(?!{_SCALE}| ?(?:{_UNIT})|[\w/:]|[.-]\d|,\d{{3}}|{_COUNTED})",
    re.ASCII,
)
_BARE_FIGURE = re.compile(
    rf"(?<![\w.#/:-])(?!{_YEAR}|0)\d{{3,9}}(?:\.\d+)?(?![\w/:]|[.-]\d|{_COUNTED})", re.ASCII
)
_MONEY_TITLE = re.compile(_MONEY_WORD, re.ASCII)
_CELL = re.compile(rf"[(-]?{_FIGURE}\)?")
_FIGURE_IN_A_ROW = re.compile(
    rf"(?:(?<=[\t|;,])|(?<=  )|(?<=\d )) ?(?!{_YEAR}|0\d)"
    r"(?P<cell>-?(?:\d{3,12}(?:\.\d{1,4})?|\d\d?\.\d{1,4}))"
    r"(?= ?(?:[\t|;,]|$)|  | \d)|(?<![^\t| ])\((?P<loss>\d{2,12}(?:\.\d{1,4})?)\)",
    re.MULTILINE,
)


def find_amounts(text: str) -> list[Finding]:
    """In order and apart. None lies inside a placeholder."""
    folded = Folded(blank_out(text))
    spans = (folded.original_span(*span) for span in _spans(folded.text))
    return merge(text, (Finding(start, end, "", Kind.AMOUNT, Level.C, "amount") for start, end in spans))


def _spans(folded: str) -> Iterator[Span]:
    for pattern in (_AMOUNT, _FIGURE_IN_A_ROW):
        yield from (match.span(match.lastgroup or 0) for match in pattern.finditer(folded))
    for line in re.finditer(".+", folded):
        if _MONEY_TITLE.search(line[0]) or _AMOUNT.search(line[0]):
            # In a line about money, a figure with no unit is most likely money too.
            yield from (match.span() for match in _BARE_FIGURE.finditer(folded, *line.span()))
    if "\n" in folded and _MONEY_TITLE.search(folded):
        # Elsewhere in a table, a small number is more likely a count.
        yield from (
            span for span in cells_under(folded, _MONEY_TITLE.search, 0) if _CELL.fullmatch(folded, *span)
        )
