"""Tells a credential from the code and prose that stand in the same place."""

import re

from pipeline.guard.disguises import Undisguised

_REFERENCE = re.compile(r"[a-z_]\w*(\.[a-z_]\w*)+,?|[a-z]+(_[a-z]+)+,?|\w+[(\[].*|[/~$<{].*|.*://.*|\w+,")
_TECHNICAL_TERM = re.compile(
    r"(id_|ecdsa-|scram-|hmac-)?"
    r"(sha|md|aes|rsa|des|sm|argon|pbkdf|base|utf|oauth|fido|wpa|tls|ssl|hs|rs|es|ed|p|secp|curve|chacha|pkcs|iso|"
    r"rfc|cve|ora|win|windows|ipv|x|u?int|u|n?varchar|char|gpio|office|python|ntlmv|v|c)"
    r"[#.-]?\d[\d.-]*(id|i|d|url|[kr]1|(-[a-z]+\d{0,4}){1,2})?"
    r"|\d+-?(bit|byte|char|character|digit|factor|day|way|pin)s?|\d{1,3}[-~/]\d{1,3}|\d{1,3}%|[a-z]\.[a-z]|"
    r"0x[\da-f]{1,8}|2fa|1password|802\.1\w+"
)
_FILE_NAME = re.compile(r".*\.(csv|json|txt|pem|pub|key|ya?ml|png|jpg|pdf|parquet|zip|gz)")
_WORDS_AND_VERSIONS = re.compile(r"([a-z]+\d{0,3}[_.-])+([a-z]+\d{0,3}|\d{1,2})")
_NAMED_FOR_A_SECRET = re.compile(r"[\w.]*(key|token|type|secret)s?|[a-z_]+=\d+")
_ABOUT_PASSWORDS = re.compile(r"pass ?word|密码|required|invalid|incorrect|must |please|^\W*[ ,+)]| $|\{.*\}")
_DESCRIPTION = re.compile(
    r"\w+(ed|ing|ible|able|ional|less|ly)|wrong|(in)?correct|(in)?valid|blank|empty|short|strong|(in)?secure|"
    r"(un)?safe|right|different|hidden|stolen|broken|forgotten|unknown|simple|complex|random|default|unique|"
    r"plain(text)?|bcrypt|scrypt|bytes|number|varchar|secretstr|undefined|\w*(password|string)\w*"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SYLLABLES = re.compile(r"(?i:(?:[^aeiouy\d]{0,3}[aeiouy]{1,2})+[^aeiouy\d]{0,3})")
_PUBLIC_TOKEN = re.compile(
    r"(?i:sha\d+|md5)-.*|(?:req|msg|call|toolu|chatcmpl|cmpl|resp|run|thread|asst|file|org|user|cus|sub|evt|price|prod"
    r"|acct|pi|ch|in|pk)[_-].*|0[0-9A-HJKMNP-TV-Z]{25}|AAAA.*|_Z.*|0x.*|.*\.[a-z]{2,5}|.*@.*\.\w+"
)
"""A digest, an API's object id, a ULID, a public key, a C++ symbol, a file or an address."""
_HEXADECIMAL = re.compile(r"(?i:(?:0x)?[\da-f]{6,})")
_DIGIT_OR_LONG_RUN = re.compile(r"\d|[a-z]{20}")
_LONGEST_KEY = 200


def key_sized(value: str) -> bool:
    """Spares `machine_made` most of the names in source code."""
    return len(value) <= _LONGEST_KEY and _DIGIT_OR_LONG_RUN.search(value) is not None


def machine_made(typed: str) -> bool:
    """Drawn at random: case and digits change every character or two, and hardly a word can be read."""
    if _PUBLIC_TOKEN.fullmatch(typed) or Undisguised(typed).text != typed:
        return False
    groups = [group for group in re.split(r"[\W_]+", typed) if not _HEXADECIMAL.fullmatch(group)]
    if len(longest := max(groups, key=len, default="")) >= max(20, len(typed) / 2):
        typed, groups = longest, [longest]  # The rest is a prefix.
    pieces = [piece for group in groups for piece in _PIECE.findall(group)]
    length = sum(map(len, pieces))
    changes = sum(len(re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)", group)) for group in groups)
    if length < 15 or 3 * length < 2 * len(typed):
        return False
    if typed.isupper() and len(groups) >= 4 and min(map(len, groups[1:])) >= 4 and "_" not in typed:
        return changes >= 4
    if typed.isupper() or typed.islower():
        return len(longest) >= 20 and len(_PIECE.findall(longest)) >= 6 and len(set(longest)) >= 13
    in_words = sum(len(piece) for piece in pieces if len(piece) > 2 and _SYLLABLES.fullmatch(piece))
    is_choppy = len(pieces) - len(groups) >= 0.24 * length and len(set(typed)) >= min(length * 0.6, 20)
    return (
        is_choppy and in_words <= length * (0.55 if changes >= 3 else 0.35) and (changes > 0 or length >= 24)
    )


def not_a_field(value: str) -> bool:
    """Not the name of a column, a format or a file, which calls of the same shape also take."""
    return not_a_description(value) and not (_TECHNICAL_TERM.fullmatch(value) or _FILE_NAME.fullmatch(value))


def not_code(value: str) -> bool:
    """Not a variable, a call or a path."""
    is_word_pair = (
        "." not in value and not re.search("pass|pw|secret", value) and value.replace("_", "").isalpha()
    )
    return is_word_pair or not _REFERENCE.fullmatch(value)


def password_like(value: str) -> bool:
    """After "password is", a plain word is usually the sentence going on; a digit or a symbol is not."""
    return (
        len(value) >= 4
        and re.search(r"[\d#@$%^&*+]|[!?].", value) is not None
        and not (_TECHNICAL_TERM.fullmatch(value) or _FILE_NAME.fullmatch(value))
        and not re.fullmatch(
            r"[a-z_]+(\.[a-z_]\w*)+|[\w.]+[(\[](?!\w+\)\w).*|.*://.*|/.*|\$[a-z_]+|\*+[a-z_]+\**", value
        )
    )


def letters_and_digits(value: str) -> bool:
    """Further from its label, a short number is more likely a year or a count."""
    return password_like(value) and re.search(r"[a-z]\W?\d|\d\W?[a-z]|^\d{6,}$", value) is not None


def mixed_password(value: str) -> bool:
    """Letters, digits and a symbol, as a password policy asks and little else has."""
    return (
        len(value) >= 7
        and all(re.search(characters, value) for characters in ("[a-z]{2}", r"\d", "[!#$%&*@^]"))
        and not re.search(r"[=/\\|;{}<>\[\]()]|@[\w-]+\.\w|^[$#@&*%]", value)
    )


def random_looking(value: str) -> bool:
    """Letters mixed with digits, or a long unbroken run, rather than a name made of words."""
    if any(name.fullmatch(value) for name in (_TECHNICAL_TERM, _NAMED_FOR_A_SECRET, _FILE_NAME)):
        return False
    longest_run = max(map(len, re.split(r"[\W_]", value)))
    if value.startswith("$") or (value.startswith(("/", "./", "~/")) and longest_run < 16):
        return False
    if _WORDS_AND_VERSIONS.fullmatch(value) or not any(map(str.isdigit, value)):
        return longest_run >= 16 and "." not in value and len(set(value)) >= 14
    return any(map(str.isalpha, value)) or len(value) >= 12


def not_words(value: str) -> bool:
    """After a vendor's prefix, anything but a hyphenated name such as `sk-learn-estimators`."""
    return re.search(r"[a-z]{16}|\d", value) is not None


def not_prose(value: str) -> bool:
    """Words drawn from a list, with none of those that hold a sentence together."""
    return {"the", "and", "for", "are", "with", "your", "was", "not"}.isdisjoint(value.split())


def not_a_description(value: str) -> bool:
    """Not a word that says what a password is like, or a type."""
    return not _DESCRIPTION.fullmatch(value)


def not_a_message(value: str) -> bool:
    """Not a prompt, an error text or the stretch between two string literals."""
    return not _ABOUT_PASSWORDS.search(value) or (" " not in value and any(map(str.isdigit, value)))
