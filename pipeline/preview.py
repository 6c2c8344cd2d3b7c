"""What a cloud would get of a text, in a fresh chat with the cloud on."""

from dataclasses import dataclass

from pipeline.guard.guard import Guard
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Verdict
from pipeline.offload import off_loop_if_long
from pipeline.policy.egress import EgressBlocked, masked_for_cloud


@dataclass(frozen=True, repr=False)
class Preview:
    verdict: Verdict
    vault: Vault
    outbound: str | None
    """None when the text stays local."""


async def preview(guard: Guard, text: str) -> Preview:
    text = text.encode(errors="replace").decode()
    verdict, vault = await guard.judge(text), Vault()
    admitted = await off_loop_if_long(lambda text: vault.admit(text, verdict.findings), text)
    try:
        outbound = await masked_for_cloud(admitted, vault, guard.scanner) if verdict.may_leave else None
    except EgressBlocked:
        outbound = None
    return Preview(verdict, vault, outbound)
