import random
from dataclasses import replace

import pytest

from pipeline.guard.scanner import Scanner
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Level
from pipeline.policy.relay import RelayGate

QUESTION = "王小明 at Norvane: 0912-345-678, bob@tidewell.com, 密碼是Tiger#2291"


@pytest.fixture
def vault(scanner: Scanner) -> Vault:
    vault = Vault()
    vault.admit(QUESTION, scanner.scan(QUESTION))
    return vault


@pytest.fixture
def gate(scanner: Scanner) -> RelayGate:
    return RelayGate(scanner, restore_names=True)


@pytest.mark.parametrize("style", ["[PERSON_1]", r"\[PERSON\_1\]", "【PERSON_1】", "PERSON_1", "[Person 1]"])
def test_a_restyled_placeholder_is_restored(gate: RelayGate, vault: Vault, style: str) -> None:
    assert gate.relay(f"請找{style}。", vault) == "請找王小明。"


@pytest.mark.parametrize(
    "spelling",
    [
        "[PHONE_1]",
        "0912345678",
        "０９１２３４５６７８",
        "0 9 1 2 3 4 5 6 7 8",
        "0912**345**678",
        "0,912,345,678",
        "**0912**-345-678",
        "0912-345-`678`",
        "零九一二三四五六七八",
        "0912三四五678",
    ],
)
def test_a_sealed_value_never_comes_back(gate: RelayGate, vault: Vault, spelling: str) -> None:
    assert gate.relay(f"打{spelling}吧", vault) == "打[PHONE_1]吧"


@pytest.mark.parametrize(
    ("marked_up", "shown"),
    [
        ("**0933**-221-100", "[PHONE]"),
        ("**0933-221-100**", "**[PHONE]**"),
        (r"0933\-221\-100", "[PHONE]"),
        ("0933-\n221-100", "[PHONE]"),
        ('0933<span class="a b">221</span>100', "[PHONE]"),
        ('09[33](https://a.example "a title")221100', "[PHONE]"),
        ("| 0933 | 221 | 100 |", "| [PHONE] |"),
        ("| 7 | 0933 | 021100 |", "| 7 | [PHONE] |"),
        ("0933\n221\n100", "[PHONE]"),
        ("| Visa | 4111 | 1111 | 1111 | 1111 |", "| Visa | [CARD] |"),
        ("|536|90|4399|", "|[ID]|"),
        ("| F1311 | 04093 |", "| [ID] |"),
        ("| F | 1311 | 04093 |", "| [ID] |"),
        ("F1311<!-- a note -->04093", "[ID]"),
        ("`4111` `1111` `1111` `1111`", "`[CARD]`"),
        ("**Password:** **Wint3r!x**", "**Password:** [SECRET]"),
        ("SMTP_PASS=qzvd kmre wuxo tjha", "SMTP_PASS=[SECRET]"),
        ("助記詞：" + " ".join(["canyon", "oak", "velvet"] * 4), "助記詞：[SECRET]"),
        ("宏**遠**紙業", "[ORG]"),
        ("`宏`遠紙業", "[ORG]"),
        ('Hongyuan <span class="a">Pape</span>r', "[ORG]"),
        ("宏&#36960;紙業", "[ORG]"),
        ("宏[遠](https://a.example)紙業", "[ORG]"),
    ],
)
def test_markup_hides_nothing_from_the_gate_whole_or_streamed(
    gate: RelayGate, vault: Vault, marked_up: str, shown: str
) -> None:
    stream = gate.stream(vault)
    for character in f"好的\n{marked_up}\n完成":
        stream.feed(character)
        assert f"好的\n{shown}\n完成".startswith(stream.visible())
    assert gate.relay(f"好的\n{marked_up}\n完成", vault) == f"好的\n{shown}\n完成"


def test_a_table_of_figures_is_no_spread_number(gate: RelayGate, vault: Vault) -> None:
    rows = random.Random(0).sample(range(1000, 9999), 4 * 300)
    table = "\n".join("| {} | {} | {} | {} |".format(*rows[at : at + 4]) for at in range(0, len(rows), 4))
    assert gate.relay(table, vault) == table


def test_a_cloud_may_write_a_new_phone_number_but_no_known_one(gate: RelayGate, vault: Vault) -> None:
    reply = "Call 02-8995-6866 or 0912345678, not 宏遠紙業; pay with 4111 1111 1111 1111.\n"
    filtered, stream = gate.filter(reply, vault, from_cloud=True), gate.stream(vault, from_cloud=True)
    assert filtered.text == "Call 02-8995-6866 or [PHONE_1], not [ORG]; pay with [CARD].\n"
    assert filtered.masked == {"phone": 1, "org": 1, "card": 1}
    stream.feed(reply + "That is all there is to say.\n")
    assert stream.visible().startswith(filtered.text)


def test_new_sealed_values_and_other_customers_are_masked_without_a_record(
    gate: RelayGate, vault: Vault
) -> None:
    before = vault.dumps()
    reply = "Norvane Logistics and 宏遠紙業 pay with 4111 1111 1111 1111"
    assert gate.relay(reply, vault) == "Norvane Logistics and [ORG] pay with [CARD]"
    assert vault.dumps() == before


def test_a_customer_that_only_a_model_wrote_stays_masked(gate: RelayGate, scanner: Scanner) -> None:
    vault = Vault()
    vault.learn(replace(finding, level=Level.B) for finding in scanner.scan("宏遠紙業"))
    assert gate.relay("[ORG_1] or 宏遠", vault) == "[ORG] or [ORG]"


def test_samples_and_unknown_placeholders_are_left_alone(gate: RelayGate, vault: Vault) -> None:
    reply = 'API_KEY="YOUR_API_KEY" user@example.com 192.168.1.1 [PERSON_9] DB_PERSON_1'
    assert gate.relay(reply, vault) == reply


def test_names_can_be_kept_masked(scanner: Scanner, vault: Vault) -> None:
    gate = RelayGate(scanner, restore_names=False)
    assert gate.relay("[PERSON_1], 王小明, norvane", vault) == "[PERSON_1], [PERSON_1], [ORG_1]"


def test_redact_restores_nothing(gate: RelayGate, vault: Vault) -> None:
    assert gate.redact("[PERSON_1] Tiger#2291", vault) == "[PERSON_1] [SECRET_1]"


@pytest.mark.parametrize(
    ("so_far", "visible"),
    [
        ("這是一段沒有空格的中文", "這是一段沒有空格的中文"),
        ("plain words flow thro", "plain words flow "),
        ("請找[PER", "請找"),
        ("請找[PERSON_1", "請找"),
        ("請打 0933 21", "請打 "),
        ("客戶是宏", "客戶是"),
        ("key:\n-----BEGIN RSA ", "key:\n"),
    ],
)
def test_a_stream_holds_back_just_what_is_undecided(
    gate: RelayGate, vault: Vault, so_far: str, visible: str
) -> None:
    stream = gate.stream(vault)
    for character in so_far:
        stream.feed(character)
    assert stream.visible() == visible
    assert gate.relay(so_far, vault) == so_far.replace("PERSON_1", "王小明")


def test_a_long_stream_hides_a_key_block_that_spans_many_lines(gate: RelayGate, vault: Vault) -> None:
    prose = "[PERSON_1] asked for this line, and [PHONE_1] stays hidden.\n" * 20
    key = (
        "-----BEGIN PRIVATE KEY-----\n"
        + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n" * 60
        + "-----END PRIVATE KEY-----"
    )
    reply = f"{prose}{key}\n{prose}Done.\n"
    whole, stream = gate.relay(reply, vault), gate.stream(vault)
    for start in range(0, len(reply), 23):
        stream.feed(reply[start : start + 23])
        assert whole.startswith(stream.visible())
    assert "MIIE" not in whole
    assert stream.visible().count("王小明") == 40
