import pytest

from pipeline.request import Attachment, Request
from tests.files.samples import PICTURE, SAVED, chinese_pdf, pdf, word, workbook


@pytest.fixture
async def send(start):
    sluice = await start()

    async def send(text, files=None, **fields):
        attachments = tuple(Attachment(*each) for each in (files or {}).items())
        request = Request("1", "1", text, attachments=attachments, **fields)
        return [event async for event in sluice.responder.handle(request)][-1]

    return send


PRIVATE = {
    "宏達幫浦報價.txt": b"How to size a pump",
    "Acme_Pumps-notes.txt": b"How to size a pump",
    "last-page.pdf": pdf(*["How to size a pump"] * 30, "Made for Acme Pumps"),
    "wrapped.pdf": pdf(b"BT /F1 12 Tf 50 700 Td (Made for Acme) Tj 0 -14 Td (Pumps) Tj ET"),
    "searchable-scan.pdf": pdf(
        b"q 600 0 0 800 0 0 cm %b Q BT 3 Tr /F1 4 Tf 50 700 Td (%b for Acne Purnps) Tj ET"
        % (PICTURE, b"How to size a pump. " * 11)
    ),
    "wrapped-chinese.pdf": chinese_pdf("本公司為宏達", "幫浦提供服務"),
    "letter.docx": word("How to size a pump", "敬致 宏達幫浦"),
    "card.xlsx": workbook(first=[["pump"]], second=[["x", 4111111111111111, 20]]),
    "big5.csv": "客戶,數量,備註\n宏達幫浦,3,請在月底之前出貨".encode("cp950"),
    "gbk.csv": "客户,数量,备注\n宏达帮浦,3,请在月底之前出货".encode("gbk"),
    "utf-16.txt": "客戶\t數量\n宏達幫浦\t3".encode("utf-16"),
    "export.json": b'{"to": "\\u5b8f\\u9054\\u5e6b\\u6d66"}',
}


@pytest.mark.parametrize("name", PRIVATE)
async def test_something_private_anywhere_in_an_album_keeps_it_local(send, cloud, name):
    answer = await send("summarise", {"plain.txt": b"nothing much", name: PRIVATE[name]})
    assert (answer.trace.level, answer.text, cloud.requests) == ("A", "local answer", [])


async def test_only_masked_text_reaches_a_worker_and_a_follow_up_sees_it(send, cloud):
    await send("summarise", {"guide.pdf": pdf("Dana says to prime the pump first")})
    assert (await send("what comes first?")).text == "cloud answer"
    assert all("[PERSON_1] says to prime the pump first" in str(body) for body in cloud.requests)
    assert len(cloud.requests) == 2
    assert not any(word in cloud.seen for word in ("Dana", "%PDF", "Helvetica", "Metadata Author"))


async def test_a_name_that_a_pdf_wraps_is_masked_whole(send, cloud):
    await send("摘要", {"a.pdf": chinese_pdf("這份文件說明的專案是藍", "鰭，請先閱讀")})
    assert "專案是[" in cloud.seen
    assert "藍" not in cloud.seen and "鰭" not in cloud.seen


async def test_a_name_made_bold_by_overprinting_is_read_once(start, local, cloud, tmp_path):
    glossary = tmp_path / "customers.csv"
    glossary.write_text("term,kind\nQuillmere,customer\n")
    sluice = await start(glossary=glossary.name)
    file = Attachment("a.pdf", (SAVED / "overprinted.pdf").read_bytes())
    events = [
        each async for each in sluice.responder.handle(Request("1", "1", "summarise", attachments=(file,)))
    ]
    assert (events[-1].trace.level, cloud.requests) == ("A", [])
    assert local.seen.count("Quillmere") == 1


async def test_a_follow_up_on_a_private_file_stays_local(send, local, cloud):
    await send("", {"quote.docx": word("Acme Pumps wants forty valves")})
    await send("how many does that say?")
    assert "forty valves" in str(local.requests[-1])
    assert (len(local.requests), cloud.requests) == (2, [])


async def test_a_refusal_names_file_and_cause_and_calls_no_worker(send, local, cloud):
    answer = await send("摘要", {"[a]`b.pdf": pdf("text", password="x")}, language="zh-TW")
    assert answer.refusal == "files.encrypted"
    assert answer.text.startswith("`[a]'b.pdf` 有密碼保護")
    assert local.requests == cloud.requests == []
