"""The bot's own texts in one user's language, through the relay gate."""

from dataclasses import dataclass, field

from bot.chat.messages import Button
from config.texts import Language, has_text, say
from pipeline.events import Relayed
from pipeline.guard.vault import Vault
from pipeline.policy.relay import RelayGate
from pipeline.text import well_formed

_FIRST_STAND_IN = 0xFDE0
_LONGEST_LABEL = 60


class Verbatim(str):
    """An id or a link that this program made, or text that has passed the gate already."""


@dataclass(frozen=True)
class Translator:
    relay: RelayGate
    front: str
    language: Language
    vault: Vault = field(default_factory=Vault)

    def say(self, key: str, /, **values: object) -> Relayed:
        """A key with no dot is looked up in the front's own locale file, then in `chat.toml`.

        Numbers and `Verbatim` values go round the gate, which would take a user id for a phone.
        """
        if "." not in key:
            key = f"{self.front}.{key}" if has_text(f"{self.front}.{key}") else f"chat.{key}"
        exact = [name for name, value in values.items() if isinstance(value, int | Verbatim)]
        stand_ins = {name: chr(_FIRST_STAND_IN + place) for place, name in enumerate(exact)}
        text = say(self.language, key, **values | stand_ins)
        relayed = self.relay.relay(well_formed(text), self.vault)
        return Relayed(relayed.translate({ord(stand_ins[name]): str(values[name]) for name in exact}))

    def button(self, label: str, data: str, /, **values: object) -> Button:
        return Button(self.say(f"button_{label}", **values)[:_LONGEST_LABEL], data)

    def redact(self, text: str) -> Relayed:
        return self.relay.redact(text, self.vault)
