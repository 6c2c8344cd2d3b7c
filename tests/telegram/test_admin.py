import re

from tests.telegram.harness import ADMIN, ANNA, BEN, keys


async def test_the_switch_has_three_positions(bot, cloud):
    async def zones():
        await bot.ask(ANNA, "/new")
        return [(await bot.says(ANNA, text)).split()[0] for text in ("Explain DNS", "Is jonas right?")]

    assert await bot.says(ADMIN, f"/cloud off {ANNA}") == f"Chat {ANNA}: cloud off"
    assert await zones() == ["local", "local"]
    await bot.ask(ADMIN, f"/cloud c {ANNA}")
    assert await zones() == ["cloud", "local"]
    await bot.ask(ADMIN, f"/cloud ON {ANNA}")
    assert await zones() == ["cloud", "cloud"]


async def test_a_mistyped_switch_is_explained(bot):
    for text in ("/cloud", "/cloud maybe", "/cloud on anna", f"/cloud on {ANNA} {BEN}"):
        assert "add a chat id" in await bot.says(ADMIN, text)
    assert "check the id" in await bot.says(ADMIN, "/cloud on 555")
    assert await bot.says(ADMIN, "/cloud off http") == "Chat http: cloud off"


async def test_the_company_stop_closes_every_chat_and_what_was_typed_meanwhile_stays(bot, cloud):
    await bot.ask(ADMIN, "/cloud stop")
    assert "local (cloud stopped)" in await bot.says(ANNA, "Explain DNS")
    await bot.ask(ADMIN, "/cloud resume")
    await bot.ask(ANNA, "Explain ARP")
    assert "ARP" in cloud.seen and "DNS" not in cloud.seen


async def test_chats_sets_a_private_chats_switch_from_outside(bot, telegram, cloud):
    await bot.ask(ANNA, "/start")
    listing = await bot.ask(ADMIN, "/chats")
    assert f"2. Pat{ANNA} ({ANNA}): cloud on" in listing["text"] and "HTTP API (http)" in listing["text"]
    after = await bot.press(ADMIN, listing, "2: off")
    assert after["message_id"] == listing["message_id"] and "✓ 2: off" in keys(after)
    await bot.toast(ADMIN, listing, keys(listing)["2: off"])
    assert (await bot.says(ANNA, "Explain DNS")).startswith("local answer")
    assert "expired" in await bot.toast(ADMIN, listing, "switch:sideways:1:1002")


async def test_many_chats_come_in_pages_and_can_be_found_by_name(bot):
    for number in range(20):
        await bot.sluice.store.policy.name_chat(str(2000 + number), f"Desk {chr(65 + number)} 0937-184-265")
    first = await bot.ask(ADMIN, "/chats")
    assert "page 1 of 3" in first["text"] and "Previous" not in keys(first) and "0937" not in first["text"]
    assert "page 2 of 3" in (await bot.press(ADMIN, first, "Next"))["text"]
    assert "Desk T" in await bot.says(ADMIN, "/chats desk t")
    assert "No chat has" in await bot.says(ADMIN, "/chats nobody")


async def test_a_glossary_term_counts_at_once_and_can_be_removed(bot, cloud):
    assert "as customer" in await bot.says(ADMIN, "/glossary add customer Harbor Mills | 港灣紡織")
    assert "A · local" in await bot.says(ANNA, "港湾纺织的交期")
    assert "Terms in the glossary: 4" in await bot.says(ADMIN, "/glossary add Harbor")
    assert "no such term" in await bot.says(ADMIN, "/glossary remove Globex")
    assert "may reach the cloud: 2." in await bot.says(ADMIN, "/glossary add project Harbor Mills")
    assert "Removed" in await bot.says(ADMIN, "/glossary remove Harbor Mills")
    assert "C · cloud" in await bot.says(BEN, "Where is Harbor Mills?")


async def test_a_whole_glossary_is_not_taken_through_telegram(bot, telegram):
    file = telegram.document("glossary.csv", b"term,kind\nGlobex,customer\n")
    assert "admin page" in await bot.says(ADMIN, caption="/glossary", document=file)
    assert not telegram.called("getFile")


async def test_with_no_glossary_file_the_admin_is_told(open_bot):
    bot = await open_bot(glossary=None)
    assert "unchanged" in await bot.says(ADMIN, "/glossary add customer Globex")


async def report(bot, text, wanted):
    answer = await bot.ask(ANNA, text)
    choice = await bot.press(ANNA, answer, "Wrong level?")
    assert "admins will be shown" in choice["text"]
    assert "admins have your report" in (await bot.press(ANNA, choice, wanted))["text"]
    await bot.settle()
    return bot.finals(ADMIN)[-1]


async def test_a_report_becomes_a_glossary_entry_with_one_press(bot):
    card = await report(bot, "Is jonas right?", "A: must stay local")
    assert card["text"] == f"User {ANNA} says that this is level A, not B:\n\nIs jonas right?"
    assert "as customer" in (await bot.press(ADMIN, card, "Add as customer: jonas"))["text"]
    assert "A · local" in await bot.says(BEN, "Is jonas wrong?")
    assert "settled already" in (await bot.press(ADMIN, card, "Dismiss"))["text"]


async def test_allowing_a_reported_name_takes_a_second_press(bot):
    card = await report(bot, "Is jonas right?", "C: nothing private")
    warning = await bot.press(ADMIN, card, "Add as allowed: jonas")
    assert "unmasked" in warning["text"] and len(bot.sluice.guard.scanner.glossary) == 3
    assert "as allowed" in (await bot.press(ADMIN, warning, "Allow it"))["text"]
    assert bot.sluice.guard.scanner.glossary.terms.rows[-1] == ("jonas", "allow", ())


async def test_a_report_hides_secrets_and_becomes_a_case_or_is_dismissed(bot):
    await report(bot, "密碼是Tiger#2291", "C: nothing private")
    await report(bot, "Explain DNS", "B: may leave, masked")
    await bot.ask(ADMIN, "/reports")
    await bot.settle()
    heading, newer, older = bot.finals(ADMIN)[-3:]
    assert heading["text"].startswith("Open reports: 2") and "Tiger" not in str(bot.finals(ADMIN))
    assert "evaluation case" in (await bot.press(ADMIN, newer, "Keep as a test case"))["text"]
    assert (await bot.press(ADMIN, older, "Dismiss"))["text"] == "Dismissed."
    assert await bot.says(ADMIN, "/reports") == "There are no open reports."
    assert len(await bot.sluice.store.database.rows("SELECT * FROM cases")) == 1


async def test_dashboard_says_how_to_turn_the_page_on(bot):
    assert "[http]" in await bot.says(ADMIN, "/dashboard")


async def test_dashboard_gives_a_link_that_the_gate_leaves_whole(open_bot):
    bot = await open_bot(http={"listen": "127.0.0.1:8787"})
    link = (await bot.says(ADMIN, "/dashboard")).split()[-1]
    assert re.fullmatch(r"http://127\.0\.0\.1:8787/admin/login\?token=[\w-]{40,}", link)
