import json
from pathlib import Path

EXPORT = Path(__file__).parents[1] / "guard" / "crm-zh-big5.csv"


def test_an_import_shows_the_names_asks_and_is_recorded(sluice, config):
    glossary = config.parent / "glossary.csv"
    before = glossary.read_bytes()
    command = ("glossary", "import", EXPORT, "--kind", "customer", "--config", config)
    columns = ("--column", "客戶名稱", "--column", "客戶簡稱")

    declined = sluice(*command, *columns, stdin="n\n")
    assert "嶸曜精密工業股份有限公司  (also 嶸曜精密工業, 嶸曜精密, 嶸曜)" in declined.stdout
    assert (declined.returncode, glossary.read_bytes()) == (1, before)
    assert "the titles are: 客戶編號, 客戶名稱" in sluice(*command, "--column", "Name", "--yes").stderr

    done = sluice(*command, *columns, "--yes")
    assert (done.returncode, "New: 3. Changed: 0. Listed already: 0. Terms now: 5." in done.stdout) == (
        0,
        True,
    )
    assert "澄禾生技有限公司,customer" in glossary.read_text(encoding="utf-8")
    entry = json.loads(sluice("audit", "--format", "jsonl", "--config", config).stdout)
    assert (entry["detail"]["change"], "澄禾" in entry["payload"][0]["content"]) == ("glossary_import", True)


def test_an_import_of_allowed_names_lowers_no_listed_one_in_any_spelling(sluice, config):
    (table := config.parent / "words.csv").write_text("Word\nacme-pumps\nmaple syrup\n")
    done = sluice(
        "glossary", "import", table, "--kind", "allow", "--column", "Word", "--yes", "--config", config
    )
    assert "the glossary protects it: acme-pumps" in done.stderr
    listed = (config.parent / "glossary.csv").read_text(encoding="utf-8")
    assert ("maple syrup,allow" in listed, "acme-pumps" in listed) == (True, False)
