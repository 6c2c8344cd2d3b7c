"""The verbs and other keywords of calendar requests.

The patterns are matched against normalised text: lower case, and Simplified, in which 麼 is 幺.
"""

import re
from dataclasses import dataclass

from config.tools import CalendarTool
from pipeline.tools.times.patterns import CONSUMED, ENGLISH


def any_of(*alternatives: str) -> re.Pattern[str]:
    """ASCII mode lets `\\b` match beside Chinese."""
    return re.compile("|".join(alternatives), re.ASCII)


_MAKES_A_NOUN = any_of(r"(?:\b(?:my|our|the|an?|any)|(?<!\blet)'s|days) $")
_JOINS_A_VERB = any_of(r"(?:\b(?:and|then|also|please)|[^\w ]) ?$")
_ARTICLE = r"(?= (?:an?|some|time|\d))"
# Where two begin at the same place, the earlier one here wins.
_VERBS: dict[CalendarTool, re.Pattern[str]] = {
    "notify_participants": any_of(
        r"\b(?:tell|notify|inform|message|msg|remind|ping|text|warn|alert|dm|send)\b(?! me\b)",
        r"^(?:please |(?:can|could) you )?ask\b(?=.{1,40} (?:to|if|whether)\b)",
        r"\blet\b(?! me\b| us\b|'s)(?=.{1,80}\bknow\b)",
        r"\b(?:give|drop|shoot)\b(?=.{1,60}\b(?:heads.?up|note|line|message|reminder|nudge)\b)",
        "(?:通知|告诉|告知|提醒|转告|知会)(?!我)|跟(?=[^,。]{1,12}[说讲])|[发传](?=.{0,12}(?:消息|讯息))",
    ),
    "cancel_event": any_of(
        r"\b(?:cancel(?:l?ed)?|delete|remove|scrap|scratch|kill|axe|ditch|bin|nix|unbook|wipe|erase)\b",
        rf"\bdrop\b(?!{_ARTICLE}|[ -]in\b| by\b| off\b)",
        r"\bget rid of\b|\btake(?=.{1,40}\bout of\b)|\b(?:free up|skip|release)\b",
        r"\bclear(?= (?:my|the|out|all|every))|\b(?:call|take)\b(?=.{0,40}\boff\b)(?! with\b| \w+ off\b.)",
        r"\b(?:call|take)(?= it off\b)|(?:\bis|'s) off\b|(?:\bnot|n't) happening\b|\bno longer\b",
        r"\b(?:don'?t|do not|won'?t) need\b|\b(?:can'?t|cannot|won'?t) (?:make|attend|do)\b",
        "取消|删(?:除|掉)?|不(?:用|要)?(?:开|去|办)了|撤销|拿掉|作废|清空",
    ),
    "move_event": any_of(
        r"\b(?:move|reschedule|postpone|push|shift|bump|delay|change|switch|rearrange)\b",
        r"\bput(?=.{1,40}\b(?:off|back)\b)",
        r"\b(?:bring|pull)\b(?=.{0,40}\b(?:forward|earlier)\b)",
        "改(?=[到成为期在至约时])|延(?:后|期)?|推迟|提前|提早|挪|[移换调](?=[到成至])|往[前后]",
    ),
    "create_event": any_of(
        r"\b(?:book|schedule(?! please| pls|\W*$| for \w+\W*$)|set ?up|arrange|organi[sz]e|reserve)\b",
        r"^hold\b|\bget(?=.{0,60}\btogether\b)|\b(?:add|create|put|pencil|block|invite|squeeze|stick|pop)\b",
        r"\b(?:plan|set|make|grab|hold|fix|line up|(?:slot|lock|fit) in|get(?: me| us)?)"
        rf"{_ARTICLE}(?! \w+ (?:list|look))",
        r"\bnew (?:meeting|event|appointment)\b",
        r"\bfind (?:me |us )?(?:an? |some )?(?:\S+ ){0,2}(?:time|slot)\b",
        r"\bremind me (?=to\b)|\blet'?s (?:meet|have|do)\b",
        "(?<![幺么哪些的有没啥])(?<![预安])(?:安排|预?[约订]|预定|排)(?![吗了过走])",
        "新增|建立|创建|加(?=[一个入到])|保留|提醒我",
    ),
    "list_events": any_of(
        r"\bwhat(?:'?s| is| do| have| am| does| else| time)\b",
        r"\b(?:when(?:'?s| is| am| do)|where(?:'?s| is))\b",
        r"\b(?:am i|if i'm|do i have|have i|i've got)\b",
        r"\b(?:show|list|agenda|anything|how (?:many|busy|does|is)|how's)\b",
        r"\b(?:my|\w+'s|\w+days) (?:calendar|diary|day|week|meetings|events|appointments|plans)\b",
        r"\bschedule\b",
        r"\b(?:what|which|any) meetings\b",
        "什[么幺]|哪些|[行日]程|有空|有会|有事|有没有|有啥|几点|几[个场]|查|看(?=[看一下我今明这])|忙",
    ),
}

ROOM = any_of(r"\b(?:rooms?|space|somewhere|where (?:can|could) (?:we|i))\b|会议室|房间|场地")
SUBJECT = any_of(
    r"\b(?:meetings?|events?|calendar|diary|agenda|appointments?|rooms?|participants|attendees)\b",
    "会议|开会|[行日]程|行事历|日历",
)
ANY_FREE_TIME = any_of(
    r"\bfind\b|\bsome ?time\b|\bwhenever\b|\bany ?time\b",
    r"\b(?:first|earliest|next|a) (?:free|available|open)\b",
    "找(?:个|一个|间|一间)|有空|空档",
)
BLOCK = any_of(r"\bblock\b|\ball[ -]day\b|\bwhole\b|整[个天]|全天|保留")
REPEATS = any_of(r"\bevery\b|\b(?:daily|weekly|monthly|recurring)\b|每[天日周个月]|每星期")
EVERY = any_of(r"\b(?:all|everything|every|both|clear|wipe)\b(?![ -](?:hands|day))|所有|全部|都|清空")
ONE_TO_ONE = any_of(r"\b(?:1|one)[ -]?(?:on|to|-|:)[ -]?(?:1|one)\b(?!:)|一对一")
REMIND = any_of(r"\bremind(?:er)?\b|提醒")
# "My" before a time that has been read, as in "my 3pm", or a word that only a real booking uses.
OWN_CALENDAR = any_of(
    rf"\bmy (?:{CONSUMED}|calendar|diary)|^(?:please )?(?:book|reserve)\b",
    "^(?:请|帮我)?预?订|行事历|我的日[历程]",
)
ASKER = any_of(r"\b(?:i|me|my|mine)\b|我")
PRONOUN = any_of(r"\b(?:it|that|this one|instead)\b|那|改|就")
YES = any_of(
    r"\W*(?:yes|yep|yeah|y|ok|okay|sure|confirm|go ahead|do it|好的?|是的?|对|确[认定]|可以)(?: please)?\W*"
)
NEVER_MIND = any_of(
    r"\W*(?:no|nope|never ?mind|forget it|cancel(?: it| that)?|stop|算了|不用了?|不要了?|取消)"
    r"(?:,? thanks)?\W*"
)
SEATS = any_of(
    r"(?:\b(?:group|party|team) of|\bseats?|\bfits?|\bholds?|\b(?:room|space) for) (\w+)\b"
    r"(?![:.]\d| ?(?:[ap]m|h|m)\w*\b| (?:people|persons|ppl|of us))",
    rf"\b(\d+|{ENGLISH})[ -]?(?:people|persons?|ppl|pax|seats?|seater|of us)\b",
    r"(\d+|[一二两三四五六七八九十]+) ?(?:个人|人|位)",
)


@dataclass(frozen=True)
class Verb:
    tool: CalendarTool
    start: int
    end: int


def verbs_in(text: str) -> list[Verb]:
    """In the order of the text."""
    found: dict[int, Verb] = {}
    for tool, pattern in _VERBS.items():
        for match in pattern.finditer(text):
            if tool == "list_events" or not _MAKES_A_NOUN.search(text, 0, match.start()):
                found.setdefault(match.start(), Verb(tool, *match.span()))
    verbs = [found[start] for start in sorted(found)]
    if verbs and verbs[0].tool == "create_event" and text[verbs[0].start].isascii():
        # What follows names the event, as in "book the office move".
        verbs[1:] = [each for each in verbs[1:] if _JOINS_A_VERB.search(text, 0, each.start)]
    return verbs
