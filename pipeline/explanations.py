"""What /why, /check, /status and /usage say, in any front."""

from collections.abc import Sequence
from dataclasses import dataclass

from config.texts import Language, say
from pipeline.events import Relayed
from pipeline.guard.guard import Guard
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import SEALED_KINDS
from pipeline.messages import ReadFile
from pipeline.policy.decision import Facts, decide
from pipeline.policy.dry_run import DryRun, dry_run
from pipeline.policy.judging import why_unjudgeable
from pipeline.policy.relay import RelayGate
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.store.ledger import CLOUD_CALL, Filter
from pipeline.store.policy import ChatPolicy
from pipeline.store.store import Store
from pipeline.store.traces import Step, Trace
from pipeline.store.turns import Turn

_SHOWN_CALLS = 20
_NOT_RULES = ("glossary", "encoder", "llm", "vault")


@dataclass(frozen=True)
class Explanations:
    """Every result is plain text, not Markdown."""

    guard: Guard
    relay: RelayGate
    dispatcher: WorkerDispatcher
    store: Store
    message_characters: int

    async def why(
        self, chat: str, thread: str, user: str, language: Language, trace_id: str | None = None
    ) -> Relayed:
        """About the given turn of this user's, else their last one."""
        conversations = self.store.conversations
        found = await (conversations.find(trace_id) if trace_id else conversations.latest(chat, thread, user))
        trace = await self.store.traces.get(found[1].replaced_by or found[1].trace) if found else None
        if not found or not trace or (found[0].chat, found[1].user) != (chat, user):
            return self._plain(say(language, "why.nothing_yet"))
        conversation, turn = found
        summary = self._reasons(language, conversation.vault, turn, trace)
        calls = await self.store.ledger.search(Filter(kind=CLOUD_CALL, trace=trace.id), _SHOWN_CALLS)
        sent = [
            "\n".join([say(language, "why.sent_to", worker=call.worker), *map(_message, call.payload or ())])
            for call in reversed(calls)
        ]
        payloads = self.relay.redact_sent(
            "\n\n".join(sent) or say(language, "why.nothing_left"), conversation.vault, language
        )
        return Relayed(f"{summary}\n\n{payloads}")

    async def reasons(self, chat: str, user: str, language: Language, trace_id: str) -> Relayed:
        """Why one turn of this user's got its level and its worker: /why, without what left."""
        found, trace = await self.store.conversations.find(trace_id), await self.store.traces.get(trace_id)
        if not found or not trace or (found[0].chat, found[1].user) != (chat, user):
            return self._plain(say(language, "why.nothing_yet"))
        return self._reasons(language, found[0].vault, found[1], trace)

    def _reasons(self, language: Language, vault: Vault, turn: Turn, trace: Trace) -> Relayed:
        lines = [say(language, "why.heading", level=trace.level, trace=trace.id)]
        lines.append(say(language, f"why.level_{trace.level}"))
        if trace.local_because not in (None, "level_a"):
            lines.append(say(language, f"why.because_{trace.local_because}"))
        if trace.hand_over or trace.outcome == "offered":
            lines.append(
                say(language, f"why.hand_over_{trace.hand_over}" if trace.hand_over else "why.offered")
            )
        lines += _findings(language, turn.findings)
        lines += _workers(language, trace)
        return self.relay.relay("\n".join(lines), vault)

    async def check(
        self, chat: str, text: str, language: Language, files: Sequence[ReadFile] = ()
    ) -> Relayed:
        """What would leave if this text, which includes the files', began a conversation. Sends nothing."""
        if len(text) > self.message_characters:
            limit = f"{self.message_characters:,}"
            return self._plain(say(language, "reply.too_long", length=f"{len(text):,}", limit=limit))
        seen = await dry_run(self.guard, text, files=files)
        verdict = seen.verdict
        lines = [say(language, "why.level", level=verdict.level.name)]
        lines.append(say(language, f"why.level_{verdict.level.name}"))
        policy = await self.store.policy.of(chat)
        closure = policy.closed_to(verdict.level)
        lines += [
            say(language, f"why.because_{because}")
            for because in (verdict.doubt, closure, why_unjudgeable(files))
            if because
        ]
        found = {
            (f.kind.value, f.source, "…" if f.kind in SEALED_KINDS else f.value): f for f in verdict.findings
        }
        summary = self.relay.relay("\n".join(lines + _findings(language, list(found))), seen.vault)
        if seen.hand_over is not None:
            return Relayed(f"{summary}\n\n{_hand_over_heading(language, seen, policy)}\n{seen.hand_over}")
        if seen.outbound is None:
            return Relayed(f"{summary}\n\n{say(language, 'why.would_stay')}")
        heading = say(language, "why.would_leave_if_on" if closure else "why.would_leave")
        return Relayed(f"{summary}\n\n{heading}\n{self.relay.redact(seen.outbound, seen.vault)}")

    async def status(self, chat: str, thread: str, language: Language) -> Relayed:
        policy = await self.store.policy.of(chat)
        conversation = await self.store.conversations.current(chat, thread)
        lines = [say(language, f"why.switch_{policy.switch}")]
        facts = {
            "company_stop": policy.company_stop,
            "local_hold": policy.held_by,
            "context": conversation.stays_local,
        }
        lines += [say(language, f"why.because_{fact}") for fact, holds in facts.items() if holds]
        for name, pool in self.dispatcher.pools.items():
            is_up = pool.available and not pool.seconds_down
            state = "skipped" if pool.profile.skipped else "up" if is_up else "down"
            zone = say(language, f"reply.{pool.profile.zone}")
            lines.append(
                f"• {name} ({zone}, {pool.profile.model or '–'}): {say(language, f'why.worker_{state}')}"
            )
        return self._plain("\n".join(lines))

    async def usage(self, chat: str, user: str, language: Language, *, company: bool) -> Relayed:
        lines = []
        for spent in await self.store.budget.usage(chat, user):
            account = spent.account
            repeats_the_user = account.owner == "chat" and chat == user and account.limit is None
            if (company or account.owner != "company") and not repeats_the_user:
                amount = f"${spent.usd:.4f}" + ("" if account.limit is None else f" / ${account.limit:.2f}")
                who = say(language, f"why.usage_{account.owner}_{account.span}")
                lines.append(
                    say(
                        language,
                        "why.usage",
                        who=who,
                        amount=amount,
                        calls=spent.calls,
                        tokens=f"{spent.tokens:,}",
                    )
                )
        return self._plain("\n".join(lines))

    def _plain(self, text: str) -> Relayed:
        return self.relay.relay(text, Vault())


def _hand_over_heading(language: Language, seen: DryRun, policy: ChatPolicy) -> str:
    verdict, closure = seen.verdict, policy.closed_to(seen.verdict.level)
    facts = Facts(
        policy.switch, verdict.level, verdict.doubt, verdict.reasons, never_leaves=closure, masked=seen.masked
    )
    if (zone := decide(facts).zone) == "local":
        return f"{say(language, 'why.would_stay')}\n{say(language, 'why.would_offer_if_ask')}"
    return say(language, "why.would_offer" if zone == "ask" else "why.would_hand_over")


def _message(message: dict[str, str]) -> str:
    return f"{message['role']}> {message['content']}"


def _findings(language: Language, findings: list[tuple[str, str, str]]) -> list[str]:
    lines = []
    for kind, source, value in findings:
        finder = say(language, f"why.source_{source if source in _NOT_RULES else 'rule'}", name=source)
        lines.append(
            say(language, "why.finding", kind=say(language, f"reply.kind_{kind}"), source=finder, value=value)
        )
    return ["", say(language, "why.findings" if lines else "why.no_findings"), *lines]


def _workers(language: Language, trace: Trace) -> list[str]:
    lines = ["", say(language, "why.route")] if trace.route else []
    for place, choice in enumerate(trace.route, 1):
        reasons = [say(language, f"why.reason_{reason}") for reason in choice["reasons"]]
        reasons.append(
            say(language, "why.estimate", seconds=choice["seconds"], cost=f"{choice['cost_usd']:.4f}")
        )
        listed = say(language, "why.between_reasons").join(reasons)
        lines.append(say(language, "why.choice", place=place, worker=choice["worker"], reasons=listed))
    lines += ["", say(language, "why.steps")] if trace.steps else []
    return lines + [_step(language, step) for step in trace.steps]


def _step(language: Language, step: Step) -> str:
    purpose, _, facet = step.purpose.partition(":")
    return say(
        language,
        "why.step",
        purpose=say(language, f"why.purpose_{purpose}", facet=facet),
        worker=step.worker,
        outcome=say(language, f"why.step_{step.outcome}") + (f" ({step.reason})" if step.reason else ""),
        seconds=f"{step.ms / 1000:.1f}",
        cost=say(language, "why.step_cost", cost=f"{step.cost_usd:.4f}") if step.cost_usd else "",
    )
