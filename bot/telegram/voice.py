"""The front's own words, through the relay gate."""

from dataclasses import dataclass, field

from bot.telegram.letters import Key
from bot.telegram.rendering import well_formed
from config.texts import Language, say
from pipeline.events import Relayed
from pipeline.guard.vault import Vault
from pipeline.policy.relay import RelayGate

_FIRST_STAND_IN = 0xFDE0
_LONGEST_LABEL = 60


class Verbatim(str):
    """An id or a link that this program made, or text that has passed the gate already."""


@dataclass(frozen=True)
class Voice:
    relay: RelayGate
    language: Language
    vault: Vault = field(default_factory=Vault)

    def say(self, key: str, /, **values: object) -> Relayed:
        """Numbers and `Verbatim` values go round the gate, which would take a user id for a phone."""
        exact = [name for name, value in values.items() if isinstance(value, int | Verbatim)]
        stand_ins = {name: chr(_FIRST_STAND_IN + place) for place, name in enumerate(exact)}
        text = say(self.language, key if "." in key else f"telegram.{key}", **values | stand_ins)
        relayed = self.relay.relay(well_formed(text), self.vault)
        return Relayed(relayed.translate({ord(stand_ins[name]): str(values[name]) for name in exact}))

    def key(self, label: str, data: str, /, **values: object) -> Key:
        return Key(self.say(f"key_{label}", **values)[:_LONGEST_LABEL], data)

    def redact(self, text: str) -> Relayed:
        return self.relay.redact(text, self.vault)
