"""The commands as a user runs them, with the real encoder."""

import csv
import json
import sqlite3
from contextlib import closing


def test_check_needs_no_config_and_leaves_no_state(sluice, tmp_path):
    result = sluice("check", "身分證A123456789請查")
    assert result.stdout.startswith("Level A: local")
    assert "Nothing would leave.\n" in result.stdout
    assert "[ID_1]" in result.stdout.partition("would be offered")[2]
    assert not (tmp_path / "state").exists()


def test_check_jsonl_answers_every_line_and_names_the_bad_ones(sluice, config):
    texts = [
        "What is TCP slow start?",
        "How do I write release notes for Bluefin?",
        "Acme Pumps wants a quote",
    ]
    lines = [json.dumps({"id": number, "text": text}) for number, text in enumerate(texts)]
    stdin = "\ufeff" + "\r\n".join([*lines, "", "[" * 100_000, '{"id": "x"}'])
    result = sluice("check", "--jsonl", "--glossary", config.with_name("glossary.csv"), stdin=stdin)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["level"], row["zone"], row["outbound"]) for row in rows[:3]] == [
        ("C", "cloud", texts[0]),
        ("B", "cloud", "How do I write release notes for [PROJECT_1]?"),
        ("A", "local", None),
    ]
    assert set(rows[0]) == {"id", "level", "zone", "outbound", "reasons", "handover", "findings", "ms"}
    assert [row["handover"] for row in rows[:3]] == [None, None, "[ORG_1] wants a quote"]
    assert "party" in rows[2]["reasons"]
    assert (len(rows), rows[4]["id"], result.returncode) == (5, "x", 1)
    assert 'line 6: no "text" string' in result.stderr


def test_check_jsonl_reads_a_text_after_its_history(sluice, config):
    complaint = "Acme Pumps says the valves leak. Draft a reply."
    cases = [
        {"text": "kx9!Vq2mZp", "history": ["my db password is:"]},
        {"text": "make it shorter", "history": [complaint]},
        {"text": "What is the capital of Australia?", "history": [complaint]},
        {"text": "hello", "history": "not a list"},
    ]
    result = sluice("check", "--jsonl", "--config", config, stdin="\n".join(map(json.dumps, cases)))
    secret, leaning, alone, bad = map(json.loads, result.stdout.splitlines())
    assert (secret["level"], "credential" in secret["reasons"]) == ("A", True)
    assert (leaning["level"], leaning["outbound"]) == ("A", None)
    assert leaning["handover"].startswith("[ORG_1] says") and leaning["handover"].endswith("make it shorter")
    assert (alone["level"], alone["outbound"]) == ("C", cases[2]["text"])
    assert "list of strings" in bad["error"]


def test_ask_obeys_the_terminals_switch_and_audit_shows_what_left(sluice, config, cloud):
    def ask():
        return json.loads(
            sluice("ask", "--config", config, "--worker", "vendor", "--json", "What is TCP?").stdout
        )

    assert (ask()["answer"], cloud.requests) == ("local answer", [])
    assert "terminal: on" in sluice("cloud", "on", "--config", config).stdout
    assert "-100: c_only" in sluice("cloud", "c", "-100", "--config", config).stdout
    trace = ask()["meta"]["trace_id"]

    rows = list(
        csv.DictReader(sluice("audit", "--config", config, "--format", "csv").stdout[1:].splitlines())
    )
    assert [(row["kind"], row["chat"]) for row in rows[:2]] == [
        ("cloud_call", "terminal"),
        ("policy", "'-100"),
    ]
    assert json.loads(rows[0]["payload"]) == cloud.requests[0]["messages"]
    found = sluice("audit", "--config", config, "--traces", "--worker", "vendor", "--format", "jsonl")
    assert json.loads(found.stdout)["id"] == trace

    assert "intact: 3 rows" in sluice("audit", "verify", "--config", config).stdout
    with closing(sqlite3.connect(config.parent / "db" / "sluice.db")) as connection, connection:
        connection.execute("UPDATE ledger SET worker = 'other' WHERE id = 3")
    assert "row 3 was edited" in sluice("audit", "verify", "--config", config).stderr


def test_start_without_a_token_opens_a_chat(sluice, config, cloud):
    cloud.reply = "\x1b[2Jcloud answer"
    typed = "/cloud on\nWhat is TCP?\n/why\nAcme Pumps wants a quote\nWhat is UDP?\n/yes\n/nonsense\n"
    result = sluice("start", "--config", config, stdin=typed)
    assert (result.returncode, "@BotFather" in result.stderr) == (0, True)
    assert [line[:9] for line in result.stdout.splitlines() if " · m · " in line] == [
        "C · cloud",
        "A · local",
        "C · cloud",
        "A · local",
    ]
    assert "user> What is TCP?" in result.stdout
    assert "\x1b" not in result.stdout
    assert "Acme" not in cloud.seen


def test_run_without_a_front_says_what_to_set(sluice, config):
    result = sluice("run", "--config", config)
    assert (result.returncode, "TELEGRAM_BOT_TOKEN" in result.stderr) == (1, True)


def test_init_writes_once_and_an_unknown_key_is_named(sluice, tmp_path):
    file = tmp_path / "config" / "sluice" / "config.toml"
    assert sluice("init").returncode == 0
    file.write_text(file.read_text() + "\n[budget]\nuser_dayly = 1\n")
    assert "exists already" in sluice("init").stderr
    assert "budget.user_dayly: unknown key" in sluice("cloud").stderr


def test_doctor_says_what_to_mend(sluice, config, local):
    local.stop()
    config.with_name("glossary.csv").write_text("term,kind,aliases\nAcme,rival,\n")
    result = sluice("doctor", "--config", config)
    wrong = "\n".join(line for line in result.stdout.splitlines() if line.startswith("MEND"))
    assert result.returncode == 1
    assert all(word in wrong for word in ("TELEGRAM_BOT_TOKEN", "office", "row 2"))
    assert "ok    Judge" in result.stdout


def test_the_dashboards_link_is_to_the_address_that_a_running_sluice_picked(sluice, config):
    assert "The HTTP front is off" in sluice("dashboard", "--config", config).stderr
    (config.parent / "db" / "http-address").write_text("127.0.0.1:8790")
    assert sluice("dashboard", "--config", config).stdout.startswith("http://127.0.0.1:8790/admin/login?")
