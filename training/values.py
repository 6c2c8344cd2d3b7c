"""Another value of the same kind and shape, so that the model learns the context instead of the value."""

import re
import string
from collections.abc import Callable

from training.names import other_name
from training.pools import Pools, has_han

_SYSTEM_CHARACTERS = "通寶宝雲云易家手台站"


def other_value(mark: str, value: str, pools: Pools) -> str:
    makers: dict[str, Callable[[str, Pools], str]] = {
        "person": other_name,
        "org": _organisation,
        "project": _code_name,
        "host": _host,
        "address": _address,
        "email": _email,
        "phone": _phone,
        "id": _other_digits,
        "secret": _secret,
        "amount": _amount,
        "figure": lambda value, pools: pools.word("figures-zh" if has_han(value) else "figures-en"),
        "product": _product,
        # Chinese word problems share a few names. Any other is taken for a real person's.
        "character": lambda value, pools: value if has_han(value) else other_name(value, pools),
        "thing": lambda value, pools: pools.word(f"code-names-{'zh' if has_han(value) else 'en'}").lower(),
        "sample": _other_sample,
        "brand": lambda value, pools: pools.word("brands-zh" if has_han(value) else "brands-en"),
    }
    return makers[mark](value, pools)


def _organisation(name: str, pools: Pools) -> str:
    if has_han(name):
        invented = pools.character("firm-characters") + pools.character("firm-characters")
        # What follows the first two characters is the trade, unless the whole name is that short.
        return (pools.real_word("org", share=0.5) or invented) + (name[2:] if len(name) > 3 else "")
    stem = pools.random.choice(
        [
            pools.faker().last_name(),
            pools.word("firm-starts") + pools.word("firm-ends"),
            pools.invented_word().title(),
            pools.word("code-names-en") + pools.random.choice(["", pools.word("firm-ends")]),
        ]
    )
    other = " ".join([stem, *name.split()[1:]])
    return other.lower() if name.islower() else other


def _code_name(name: str, pools: Pools) -> str:
    if has_han(name):
        if pools.chance(0.8 if name[-1] in _SYSTEM_CHARACTERS else 0.1):
            return pools.word("system-starts-zh") + pools.word("system-endings-zh")
        return pools.word("code-names-zh")
    other = pools.invented_word().title() if pools.chance(0.1) else pools.word("code-names-en")
    if pools.chance(0.8 if re.search("[a-z]-?[A-Z]", name) else 0.25):
        other = (pools.word("system-starts") if pools.chance(0.8) else other) + pools.word("system-endings")
    return other.lower() if name.islower() else other


def _product(name: str, pools: Pools) -> str:
    other = pools.word("products-zh" if has_han(name) else "products")
    return other.lower() if name.islower() else other


def _other_sample(sample: str, pools: Pools) -> str:
    """A hash, a version or a part number: digits and hexadecimal runs change, the shape stays."""

    def other_run(run: re.Match[str]) -> str:
        return "".join(pools.random.choices(string.hexdigits[:16], k=len(run[0])))

    return _other_digits(re.sub("[0-9a-f]{4,}", other_run, sample), pools)


def _host(host: str, pools: Pools) -> str:
    if re.match(r"\d+\.\d+\.", host):
        network = pools.random.choice(["10.%d", "10.%d", "172.2%d", "192.168"]).replace("%d", _digit(pools))
        if not host.startswith(("10.", "172.", "192.168.")):
            network = f"{pools.random.randint(11, 220)}.{pools.random.randint(1, 250)}"
        address = f"{network}.{pools.random.randint(2, 250)}.{pools.random.randint(2, 250)}"
        return re.sub(r"^[\d.]+", address, host)
    fixed = ("http", "https", "corp", "internal", "local", "lan", "com", "intra")

    def other_word(word: re.Match[str]) -> str:
        if word[0] in fixed or pools.chance(0.4):
            return word[0]
        return pools.invented_word() if pools.chance(0.25) else pools.word("host-words")

    return _other_digits(re.sub("[a-z]+", other_word, host), pools)


def _address(address: str, pools: Pools) -> str:
    if has_han(address):
        street = pools.character("firm-characters") + pools.character("firm-characters")
        return _other_digits(re.sub(r"\w\w(?=[路街])", street, address), pools)
    faker = pools.faker()
    if "\n" not in address and "," not in address:
        return faker.street_address().strip()
    whole = faker.address().strip()
    if pools.chance(0.3):
        whole = (
            f"{faker.street_address()}\n{pools.faker().city()}\n{pools.faker().country()} {faker.postcode()}"
        )
    return whole if "\n" in address else whole.replace("\n", ", ")


def _email(email: str, pools: Pools) -> str:
    # The domain stays: it tells a colleague's address from a private one.
    return pools.faker().user_name() + "@" + email.rpartition("@")[2]


def _phone(phone: str, pools: Pools) -> str:
    if phone.isascii() and pools.chance(0.4):
        return pools.faker().phone_number()
    return phone[:2] + _other_digits(phone[2:], pools)


def _secret(secret: str, pools: Pools) -> str:
    if secret.isascii() and secret.isalpha() and len(secret) < 20:
        return (pools.word("code-names-en") + pools.word("code-names-en")).lower().replace(" ", "")
    if has_han(secret) or " " in secret or not re.search("[A-Za-z]", secret):
        return _other_digits(secret, pools)
    if len(secret) > 12 and pools.chance(0.6):
        return re.sub("[A-Za-z0-9]", lambda character: _like(character[0], pools), secret)
    if len(secret) > 20 or pools.chance(0.4):
        prefix = re.match(r"([A-Za-z]{2,5}[-_.]){0,2}", secret)
        alphabet = pools.random.choice([string.ascii_letters + string.digits, string.hexdigits[:16]])
        body = "".join(pools.random.choices(alphabet, k=pools.random.randint(9, 24)))
        return prefix[0] + body if prefix and len(secret) > 20 else body
    word = pools.word(pools.random.choice(["code-names-en", "given-names", "host-words"]))
    symbol = pools.random.choice(["", "", "!", "@", "#", "_", "$", "-"])
    number = str(pools.random.choice([pools.random.randint(1, 9999), pools.random.randint(2015, 2030)]))
    return word + symbol + number + pools.random.choice(["", "", "!", "x", "#"])


def _amount(amount: str, pools: Pools) -> str:
    """Zeros stay, since most sums are round."""
    return re.sub("[1-9]", lambda _: pools.random.choice("123456789"), amount)


def _other_digits(value: str, pools: Pools) -> str:
    return re.sub("[0-9]", lambda _: _digit(pools), value)


def _like(character: str, pools: Pools) -> str:
    alphabets = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
    return pools.random.choice(next(each for each in alphabets if character in each))


def _digit(pools: Pools) -> str:
    return pools.random.choice(string.digits)
