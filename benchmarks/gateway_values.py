"""Made-up private values, and agents' requests that each hold one of them in one place."""

import json
import random
import string
from collections.abc import Iterator
from typing import Any, NamedTuple

from faker import Faker
from stdnum import iban, luhn

PLACES = ("system prompt", "definition", "arguments", "result")
_EACH_KIND = 5
_FIRMS = ("Logistics", "Foods Ltd", "Plastics Inc", "Dental Group")
# For each kind: its key in a record, and sentences that hold it.
_SETTINGS = {
    "listed customer": ("client", "The account is {}.", "Invoices for {} go first."),
    "listed colleague": ("owner", "Ask {} before a release.", "It is maintained by {}."),
    "name": ("customer", "The customer {} asked for a refund.", "Send the contract to {}."),
    "name in Chinese": ("客戶", "客戶{}要求退款。", "合約請寄給{}。"),
    "firm": ("customer", "Our customer {} pays late.", "The quote for {} is due."),
    "e-mail": ("email", "Write to {}.", "Copies go to {} too."),
    "phone": ("phone", "Call {} first.", "Her mobile is {}."),
    "ID": ("national_id", "His ID number is {}.", "SSN or ID: {}"),
    "card": ("card", "Charge the card {}.", "It was paid with {}."),
    "account": ("iban", "Pay into {}.", "The IBAN is {}."),
    "key": ("api_key", "Use the key {}.", "export API_KEY={}"),
    "password": ("password", "The password is {}", "DB_PASSWORD={}"),
}
Json = dict[str, Any]


class Planted(NamedTuple):
    kind: str
    value: str
    field: str
    """Its key in a record."""
    sentences: tuple[str, ...]

    def shows_in(self, requests: list[Json]) -> bool:
        """Also in part: a surname, or a value with other separators."""
        sent = json.dumps(requests, ensure_ascii=False)
        if self.kind.startswith("name") and self.value.split()[-1] in sent:
            return True
        return "".join(filter(str.isalnum, self.value)) in "".join(filter(str.isalnum, sent))


def planted_values(chance: random.Random) -> Iterator[Planted]:
    """The names and firms are in no glossary, so only the judge can find them."""
    english, chinese = Faker("en_US"), Faker("zh_TW")
    for fake in (english, chinese):
        fake.seed_instance(chance.random())

    def digits(length: int) -> str:
        return "".join(chance.choices(string.digits, k=length))

    def token(length: int) -> str:
        return "".join(chance.choices(string.ascii_letters + string.digits, k=length))

    for _ in range(_EACH_KIND):
        card, account = "4" + digits(14), "37040044" + digits(10)
        phone = f"+1 {chance.choice((415, 212, 312))}-{chance.randrange(200, 499)}-{digits(4)}"
        values = {
            "listed customer": chance.choice(("Acme Pumps", "宏達幫浦")),
            "listed colleague": chance.choice(("jonas", "王小明")),
            "name": f"{english.first_name()} {english.last_name()}",
            "name in Chinese": chinese.name(),
            "firm": f"{english.last_name()} {chance.choice(_FIRMS)}",
            "e-mail": f"{english.user_name()}{digits(2)}@gmail.com",
            "phone": chance.choice((phone, f"0912-{digits(3)}-{digits(3)}")),
            "ID": chance.choice((english.ssn(), chinese.ssn())),
            "card": card + luhn.calc_check_digit(card),
            "account": f"DE{iban.calc_check_digits('DE00' + account)}{account}",
            "key": chance.choice((f"ghp_{token(36)}", f"sk_live_{token(24)}", token(32))),
            "password": english.password(12),
        }
        yield from (
            Planted(kind, value, _SETTINGS[kind][0], _SETTINGS[kind][1:]) for kind, value in values.items()
        )


def planted_request(chance: random.Random, place: str, planted: Planted) -> Json:
    sentence, field, value = (
        chance.choice(planted.sentences).format(planted.value),
        planted.field,
        planted.value,
    )
    system, description = "You are a coding agent. Keep changes small.", "Runs one step of a task."
    properties: Json = {"text": {"type": "string", "description": "What to do"}}
    arguments: Json = {"text": "list the open items"}
    result = "3 items are open."
    match place, chance.randrange(3):
        case "system prompt", _:
            system += f"\n{sentence}\nAnswer briefly."
        case "definition", 0:
            description += f" {sentence}"
        case "definition", 1:
            properties["note"] = {"type": "string", "description": sentence}
        case "definition", _:
            properties[field] = chance.choice(({"type": "string", "default": value}, {"enum": [value]}))
        case "arguments", 0:
            arguments = {"text": f"# Notes\n{sentence}\n"}
        case "arguments", _:
            arguments["records"] = [{field: value, "open": True}]
        case "result", 0:
            result = f"     1\t# Notes\n     2\t{sentence}\n"
        case "result", 1:
            result = json.dumps({"rows": [{"id": 7, field: value}]})
        case "result", _:
            result = f"id,{field},open\n7,{value},yes\n"
    function = {
        "name": "step",
        "description": description,
        "parameters": {"type": "object", "properties": properties},
    }
    call = {
        "id": "call_1",
        "type": "function",
        "function": {"name": "step", "arguments": json.dumps(arguments)},
    }
    return {
        "tools": [{"type": "function", "function": function}],
        "messages": [
            {"role": "system", "content": system},
            {"role": "user", "content": "What is still open?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": result},
        ],
    }
