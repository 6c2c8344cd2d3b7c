"""Works out what must be known of an answer when its caller sends it back."""

import json
from collections.abc import Iterator
from dataclasses import replace

from pipeline.events import Answer
from pipeline.gateway.intake import Exchange
from pipeline.gateway.relayed import RelayedPart
from pipeline.guard import placeholders
from pipeline.guard.verdict import Kind, Level, Reason
from pipeline.messages import Text
from pipeline.policy.fields import Item, layout_of
from pipeline.routing.call import Completion

# Reasons for staying local that no verdict accounts for.
_UNJUDGED = ("final_scan", "unknown_field", "picture", "unclear")


def parts_to_recognise(
    exchange: Exchange, completion: Completion, answer: Answer, numbers: list[float]
) -> Iterator[tuple[Item, RelayedPart]]:
    """`numbers` are the hidden figures that were restored as JSON numbers."""
    vault, known = exchange.vault, _standing(exchange, from_cloud=completion.worker.zone == "cloud")

    def values(written: Item, relayed: Item) -> tuple[tuple[str, Kind, Level], ...]:
        text = layout_of(relayed).text
        entries = filter(None, map(vault.entry, placeholders.ANY_STYLE.finditer(layout_of(written).text)))
        found = [(each.value, each.kind, each.level) for each in entries]
        found += [(each.value, each.kind, each.level) for each in vault.find(text)]
        found += [(str(number), Kind.AMOUNT, Level.C) for number in numbers]
        found += [(json.dumps(value, ensure_ascii=False)[1:-1], kind, level) for value, kind, level in found]
        return tuple(each for each in dict.fromkeys(found) if each[0] in text)

    for block in answer.thinking:
        yield block, replace(known, thinking=(block,))
    if answer.text.strip():
        yield Text(answer.text), replace(known, values=values(Text(completion.text), Text(answer.text)))
    for place, (made, call) in enumerate(zip(completion.tool_calls, answer.tool_calls, strict=False)):
        yield call, replace(known, values=values(made, call), thinking=() if place else answer.thinking)


def _standing(exchange: Exchange, *, from_cloud: bool) -> RelayedPart:
    """An answer is as private as all that its author saw."""
    job = exchange.job
    saw_masked, reasons = exchange.view.for_cloud, job.facts.reasons
    is_unexplained = job.turn.sensitive and not saw_masked and (job.facts.doubt or not reasons)
    if is_unexplained or exchange.has_private_instructions or job.local_because in _UNJUDGED:
        # Nobody knows what made it private, so no masking can be trusted.
        return RelayedPart(Level.A, frozenset(Reason), saw_masked=False)
    level = Level.A if job.turn.sensitive else job.turn.level
    return RelayedPart(level, reasons, saw_masked, from_cloud=from_cloud)
