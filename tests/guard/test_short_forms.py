import pytest

from config.guard import GuardSettings
from pipeline.guard.glossary import Glossary, Terms
from pipeline.guard.glossary_rows import Row
from pipeline.guard.scanner import Scanner
from pipeline.guard.word_search import WordSearch


def found(text: str, *rows: Row) -> list[tuple[str, str]]:
    glossary = Glossary(None)
    glossary.terms = Terms(rows)
    return [(each.value, each.level.name) for each in Scanner(GuardSettings(), glossary).scan(text)]


@pytest.mark.parametrize(
    ("listed", "text", "short"),
    [
        ("嶸曜精密工業股份有限公司", "嶸曜精密在哪一區", "嶸曜精密"),
        ("嶸曜精密工業股份有限公司", "帮我写信给嵘曜说明延期", "嵘曜"),
        ("澄禾生技有限公司", "請問澄禾的訂單", "澄禾"),
        ("深圳市砚海电子科技有限责任公司", "砚海电子要退货", "砚海电子"),
        ("上海硯海（集團）有限公司", "硯海要退貨", "硯海"),
        ("英屬維京群島商硯海國際有限公司台灣分公司", "硯海國際的合約", "硯海國際"),
        ("統一企業股份有限公司", "統一企業的報價", "統一企業"),
        ("華為技術有限公司", "給華為的報價", "華為"),
        ("Quillmere Foods Pte. Ltd.", "where is quillmere foods based", "quillmere foods"),
        ("Quillmere Foods Pte. Ltd.", "Quillmere's order", "Quillmere"),
        ("NORVANE (ASIA) SDN. BHD.", "ask Norvane", "Norvane"),
        ("Brückwald GmbH & Co. KG", "Bruckwald is late", "Bruckwald"),
        ("Fenwright Trading Co.,Ltd", "mail fenwright", "fenwright"),
        ("Apple Valley Packaging, Inc.", "apple valley packaging called", "apple valley packaging"),
        ("Summit Foods International Limited", "Summit Foods called", "Summit Foods"),
        ("Norvane Pumps Ltd., Taiwan Branch", "ask Norvane Pumps", "Norvane Pumps"),
        ("硯海紙業有限公司 Yanhai Paper Co., Ltd.", "ask Yanhai", "Yanhai"),
        ("Yanhai Paper Co., Ltd. / 硯海紙業有限公司", "問硯海", "硯海"),
        ("SAP SE", "our SAP contract", "SAP"),
        ("Shenzhen Yanhai Paper Co., Ltd.", "ask Yanhai", "Yanhai"),
        ("Norvane Paper Co.，Ltd.", "ask Norvane", "Norvane"),
        ("Quillmere SpA", "ask Quillmere", "Quillmere"),
        ("Delmarvo S.A. de C.V.", "ask Delmarvo", "Delmarvo"),
        ("PT Sinarvo Abadi", "ask Sinarvo", "Sinarvo"),
        ("Orlavik Corp - Taipei", "ask Orlavik", "Orlavik"),
        ("Fenwright Mills (UK)", "ask Fenwright Mills", "Fenwright Mills"),
        ("嶸曜精密(台中廠)", "問嶸曜精密", "嶸曜精密"),
        ("陳麗華 Lily Chen", "問陳麗華", "陳麗華"),
        ("陳麗華 Lily Chen", "ask Lily Chen", "Lily Chen"),
        ("硯海紙業（Yanhai Paper）", "ask Yanhai Paper", "Yanhai Paper"),
        ("蘇品岑，方以諾", "問蘇品岑", "蘇品岑"),
        ("Kroll, Ingrid", "ask Ingrid Kroll", "Ingrid Kroll"),
    ],
)
def test_a_legal_name_protects_its_short_forms(listed: str, text: str, short: str) -> None:
    assert found(text, Row(listed, "customer", ())) == [(short, "A")]


@pytest.mark.parametrize(
    ("listed", "text"),
    [
        ("Apple Valley Packaging, Inc.", "Apple pie, an apple, and packaging in Apple Valley"),
        ("Target Corporation", "Target the next release"),
        ("First Choice Ltd", "my first choice of editor"),
        ("Harbour Logistics Ltd", "Harbour fees"),
        ("Tech Supplies LLC", "Tech support is slow"),
        ("Taiwan Brackwell Co., Ltd.", "holidays in Taiwan"),
        ("SAP SE", "maple sap"),
        ("Hsinchu Rongyao Precision Co., Ltd.", "trains to Hsinchu"),
        ("Taiwan Petrochemical Corp.", "the petrochemical industry"),
        ("硯海紙業 (VIP)", "a VIP lounge"),
        ("Norvane 採購部", "採購部的流程"),
        ("Norvane - Accounts Payable", "Accounts Payable"),
        ("Brackwell Day Spa", "Brackwell"),
        ("統一企業股份有限公司", "請統一格式，並寫一份統一企劃書"),
        ("陽光科技有限公司", "今天陽光很好，科技新聞有哪些"),
        ("台中硯海有限公司", "台中天氣如何"),
        ("上海国际贸易有限公司", "上海的国际贸易政策"),
        ("我的生活有限公司", "我的電腦很慢"),
        ("天書科技有限公司", "今天書店有開嗎"),
    ],
)
def test_ordinary_words_stay_ordinary(listed: str, text: str) -> None:
    assert found(text, Row(listed, "customer", ())) == []


def test_a_longer_listed_name_outranks_a_short_form_and_nothing_is_allowed_by_one() -> None:
    firm, colleague = Row("Whitlow Pumps Ltd", "customer", ()), Row("Dara Whitlow", "employee", ())
    assert found("Dara Whitlow", firm, colleague) == [("Dara Whitlow", "B")]
    assert found("Whitlow", firm, Row("Whitlow", "project", ())) == [("Whitlow", "A")]
    assert found("Whitlow", firm, Row("Whitlow", "allow", ())) == []
    assert found("Whitlow", firm, Row("Whitlow Tools Ltd", "allow", ())) == [("Whitlow", "A")]
    assert found("Norvane", Row("Orbit", "project", ("Norvane Labs Inc",))) == [("Norvane", "B")]


def test_a_project_named_after_a_customer_does_not_lower_it() -> None:
    rows = Row("Quillmere Foods Ltd", "customer", ()), Row("Quillmere renewal", "project", ())
    assert found("Quillmere renewal is late", *rows) == [("Quillmere renewal", "A")]


def test_an_allowed_name_is_sought_by_its_aliases_and_is_shown_as_no_short_form() -> None:
    terms = Terms([Row("台積電", "allow", ("TSMC",)), Row("Brackwell", "allow", ())])
    assert WordSearch.with_glossary("台積電", terms).find("Where is TSMC?") == (9, 13)
    assert terms.short_forms_of("Brackwell Foods Ltd") == ["Brackwell Foods"]
