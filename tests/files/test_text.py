import pytest

from pipeline.files.encoding import plain_lines
from pipeline.files.outcome import Unreadable
from pipeline.guard.cleaning import clean

TRADITIONAL = "客戶,數量,備註\n宏達幫浦,3,請在月底之前出貨\n許功蓋,12,已經收到訂金"
SIMPLIFIED = "客户,数量,备注\n宏达帮浦,3,请在月底之前出货\n蓝鳍,12,已经收到订金"
WESTERN = "customer,note\nCafé Müller,“paid” in full\nNorth Mill,it’s late"
LOG = "INFO sync finished\n" * 500


def read(data):
    return "\n".join(plain_lines(data))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((TRADITIONAL, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp950")),
        (SIMPLIFIED, "gbk"),
        (WESTERN, "cp1252"),
        (LOG + "WARN owner=小林\n" + LOG.strip(), "utf-8"),
        (LOG + "WARN owner=王小明\n" + LOG.strip(), "cp950"),
        ("고객,수량\n김철수 과장에게 연락하세요,3", "cp949"),
        ("ลูกค้า,จำนวน\nกรุณาส่งสินค้าก่อนสิ้นเดือน,3", "cp874"),
        ("Pump at ±½°C", "utf-8"),
        ("BMI,weight\n22,70", "ascii"),
    ],
    ids=lambda value: value[:9],
)
def test_text_reads_the_same_however_windows_saved_it(text, encoding):
    assert read((text + "\n").replace("\n", "\r\n").encode(encoding)) == text


def test_bytes_that_contradict_their_byte_order_mark_are_refused():
    with pytest.raises(Unreadable, match="encoding"):
        read(TRADITIONAL.encode("utf-8-sig")[:-1] + b"\nend")


def test_a_log_loses_its_colours_and_what_a_crash_left():
    assert clean(read(LOG.encode() + b"\0\0\x1b[31mERROR\x1b[0m disk full")) == LOG + "ERROR disk full"


@pytest.mark.parametrize("escaped", [rb"\u5b8f\u9054", b"%E5%AE%8F%E9%81%94", b"&#23439;&#x9054;"])
def test_escaped_chinese_is_decoded_and_other_escapes_stay(escaped):
    code = r" [\u4e00-\u9fff] 100%25 &#60;"
    assert read(escaped + code.encode()) == "宏達" + code
