"""What would leave of a text, without sending or storing anything."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.guard.cleaning import clean
from pipeline.guard.guard import Guard
from pipeline.guard.spans import merge
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Verdict
from pipeline.messages import Message, ReadFile
from pipeline.policy.decision import EarlierTurn, Facts, MaskedVerdict, decide
from pipeline.policy.egress import EgressBlocked, masked_for_cloud
from pipeline.policy.hand_over import BETWEEN_MESSAGES, mask_and_rejudge, without_false_names
from pipeline.policy.judging import (
    admit,
    judge_message,
    previous_text,
    why_unjudgeable,
    with_how_it_was_read,
    with_known_values,
)


@dataclass(frozen=True, repr=False)
class DryRun:
    verdict: Verdict
    """Its level and reasons include those of private messages that the text leans on."""
    vault: Vault
    outbound: str | None
    """What a cloud would get with the switch at `on`. None when the text stays local."""
    seconds: float
    """The guard's time for this much."""
    hand_over: str | None = None
    """What the switch at `ask` would offer."""
    masked: MaskedVerdict | None = None


async def dry_run(
    guard: Guard,
    text: str,
    history: Sequence[str] = (),
    *,
    offer: bool = True,
    files: Sequence[ReadFile] = (),
) -> DryRun:
    """`history` is the asker's earlier messages. None of them counts as approved.

    `files` are those whose text is part of `text`.
    """
    vault, messages, verdicts = Vault(), list[Message](), list[Verdict]()
    earlier: tuple[EarlierTurn, ...] = ()
    for number, typed in enumerate([*history, text]):
        started, previous = time.perf_counter(), previous_text(messages)
        messages.append(Message("user", clean(typed)))
        judged = await judge_message(guard, messages[-1], previous)
        judged_at = time.perf_counter()
        judged = await without_false_names(guard, judged, previous) if offer else judged
        started += time.perf_counter() - judged_at  # That reading is the hand-over's.
        judged = await with_known_values(vault, judged)
        for file in files:
            # As if all of the text were this file's, so that the offsets are the text's.
            name, _, body = messages[-1].content.partition("\n")
            read = await with_how_it_was_read(guard, replace(file, name=name, text=body), judged[0].verdict)
            judged = [replace(judged[0], verdict=read)]
        [admitted] = await admit(vault, [judged])
        verdicts.append(verdict := judged[0].verdict)
        leans_on = str(number - 1) if number and verdict.leans else None
        facts = Facts(
            "ask", verdict.level, verdict.doubt, verdict.reasons, earlier, leans_on, why_unjudgeable(files)
        )
        decision = decide(facts)
        earlier += (
            EarlierTurn(
                str(number), decision.level, decision.sensitive, decision.local_only, leans_on=leans_on
            ),
        )

    # Offsets are into the text as it was given.
    findings = verdict.findings if clean(text) == text else (await guard.judge(text, previous)).findings
    held = [int(number) for number in decision.handed_over]
    verdict = replace(
        verdict,
        level=max([verdict.level, *(verdicts[number].level for number in held)]),
        reasons=verdict.reasons.union(*(verdicts[number].reasons for number in held)),
        findings=tuple(merge(text, findings)),
    )
    outbound = await _outbound(guard, vault, Message("user", admitted)) if decision.zone == "cloud" else None
    result = DryRun(verdict, vault, outbound, time.perf_counter() - started)
    if decision.zone != "mask" or not offer:
        return result
    chosen = [*(messages[number] for number in held), messages[-1]]
    masked, masked_verdict = await mask_and_rejudge(guard, vault, chosen, previous, amounts=True)
    is_offered = decide(replace(facts, masked=masked_verdict)).zone == "ask"
    offered = BETWEEN_MESSAGES.join(message.content for message in masked) if is_offered else None
    return replace(result, hand_over=offered, masked=masked_verdict)


async def _outbound(guard: Guard, vault: Vault, message: Message) -> str | None:
    try:
        return await masked_for_cloud(message.content, vault, guard.scanner)
    except EgressBlocked:
        return None
