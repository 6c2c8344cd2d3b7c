"""The company's own lines for the system prompt, and whether a cloud may have them."""

from pipeline.guard.cleaning import clean
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Level, Verdict
from pipeline.store.policy import Switch, allows, switch_needed_for


class Instructions:
    def __init__(self, guard: Guard, text: str) -> None:
        self.text = clean(text).strip()
        self._guard = guard
        self._judged: tuple[object, Verdict] | None = None

    async def verdict(self) -> Verdict:
        """Judged again when the glossary changes."""
        if not self.text:
            return Verdict(Level.C)
        terms = self._guard.scanner.glossary.terms
        if self._judged is None or self._judged[0] is not terms or self._judged[1].doubt == "judge_failed":
            self._judged = (terms, await self._guard.judge(self.text))
        return self._judged[1]

    async def may_leave(self, switch: Switch) -> bool:
        """Private ones are never handed over."""
        verdict = await self.verdict()
        return verdict.may_leave and allows(switch, switch_needed_for(verdict.level))
