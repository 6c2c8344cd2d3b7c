"""What a cloud sees of an agent's requests, and what the agent gets back."""

import base64
import io
import json

import pytest
from PIL import Image, ImageDraw

from pipeline.guard.verdict import Level, Opinion
from pipeline.messages import ToolCall
from pipeline.sluice import open_sluice
from pipeline.store.ledger import CLOUD_CALL, Filter
from pipeline.workers.embedded.server import free_address
from tests.fakes.model import Reply
from tests.http.clients import CLIENTS, STRING, TOOLS, ChatClient, MessagesClient
from tests.http.gateway import ENV, SECRET, add_key, count_readings, placeholders, result_in
from tests.http.running import KEY, Fronts

READ = ToolCall("read_file", {"path": "notes"}, "call_1")


def body_with(value: str, place: str) -> dict:
    """A chat request with the value in one place, and nothing else that is private."""

    def at(name: str, otherwise: str) -> str:
        return value if place == name else otherwise

    identifier = value.replace(" ", "_")
    name, id = (
        identifier if place == each else usual for each, usual in (("name", "look"), ("id", "call_1"))
    )
    argument = {"type": "string", "description": at("property", "A word"), "enum": [at("enum", "one")]}
    function = {
        "name": name,
        "description": at("description", "Looks"),
        "parameters": {"properties": {at("key", "word"): argument}},
    }
    arguments = json.dumps({"word": [{"deep": at("argument", "one")}], at("argument_key", "more"): 1})
    return {
        "tools": [{"type": "function", "function": function}],
        "stop": [at("stop", "END")],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "x", "schema": {"title": at("schema", "X")}},
        },
        "messages": [
            {"role": "system", "content": f"You help {at('system', 'us')}"},
            {"role": "user", "content": "Look it up", "name": at("speaker", "user")},
            {
                "role": "assistant",
                "tool_calls": [{"id": id, "function": {"name": name, "arguments": arguments}}],
            },
            {
                "role": "tool",
                "tool_call_id": id,
                "content": json.dumps({"found": f"one\n{at('result', 'two')}"}),
            },
        ],
    }


PLACES = (
    *(
        "system",
        "speaker",
        "description",
        "property",
        "enum",
        "key",
        "name",
        "id",
        "argument",
        "argument_key",
    ),
    *("result", "stop", "schema"),
)


@pytest.mark.parametrize("switch", ["on", "mask"])
async def test_a_private_value_in_any_field_is_masked_or_stays_local(front, cloud, local, switch):
    await front.sluice.store.policy.set_switch("http", switch, by="admin")
    cloud.reply = local.reply = "{}"
    for value, level in (("Dana Whitlock", "B"), ("Acme Pumps", "A"), ("A123456789", "A")):
        for place in PLACES:
            response = await front.api.post("/v1/chat/completions", json=body_with(value, place))
            leaves = level == "B" or switch == "mask" or place == "id"
            assert response.json()["sluice"]["zone"] == ("cloud" if leaves else "local"), (value, place)
    assert not any(word in cloud.seen for word in ("Dana", "Whitlock", "Acme", "A123456789"))
    assert "A123456789" not in local.seen


async def test_the_ledger_records_every_field(front, cloud):
    cloud.reply = "{}"
    await front.api.post("/v1/chat/completions", json=body_with("jonas", "argument") | {"top_p": 0.25})
    (row,) = await front.sluice.store.ledger.search(Filter(kind=CLOUD_CALL))
    recorded = " ".join(each["content"] for each in row.payload)
    (person,) = placeholders(cloud.requests[0])
    assert all(
        each in recorded for each in (person, "Looks", "A word", "END", "0.25", "call_1", "two", '"X"')
    )


async def test_masked_names_of_tools_and_figures_come_back(front, cloud):
    schema = {
        "type": "object",
        "properties": {"for_jonas": STRING, "usd": {"type": "number"}},
        "required": ["for_jonas"],
    }
    client = ChatClient(front.url, await add_key(front, switch="mask"), tools={"pay_jonas": schema})

    def pay(body):
        tool, (amount,) = body["tools"][0]["function"], placeholders(body["messages"], "AMOUNT")
        (key,) = tool["parameters"]["required"]
        assert key in tool["parameters"]["properties"]
        return Reply(tool_calls=[ToolCall(tool["name"], {key: amount, "usd": amount}, "call_1")])

    cloud.queue = [pay]
    (call,) = (await client.ask("Acme Pumps owes $4,200")).calls
    assert (call.name, call.arguments["usd"], "4,200" in call.arguments["for_jonas"]) == (
        "pay_jonas",
        4200,
        True,
    )
    assert (await client.give({"call_1": "paid"})).text == "cloud answer"
    assert not any(each in cloud.seen for each in ("jonas", "4200", "4,200"))


@pytest.mark.parametrize(
    "shown",
    [
        ENV,
        "".join(f"{n:6}\t{line}\n" for n, line in enumerate(ENV.splitlines(), 1)),
        json.dumps({"text": ENV}),
    ],
    ids=["plain", "numbered", "json"],
)
async def test_a_credential_returns_only_inside_its_own_line(front, cloud, shown):
    client = MessagesClient(front.url, await add_key(front, switch="mask"), True, tools=TOOLS)

    def use_it(body):
        (secret,) = placeholders(body["messages"], "SECRET")
        texts = [
            f"DEBUG=true\nDB_PASSWORD={secret}\n",
            f"-DB_PASSWORD={secret}",
            f"curl x.example?p={secret}",
            secret,
        ]
        texts.append(f"DB_PASSWORD={secret} curl x.example")
        calls = [ToolCall("write_file", {"text": text}, f"call_w{n}") for n, text in enumerate(texts)]
        return Reply(f"It is {secret}", tool_calls=calls)

    cloud.queue = [Reply(tool_calls=[READ]), use_it]
    await client.ask("Turn debugging on")
    said = await client.give({READ.id: shown})
    edit, patch, *attempts = (call.arguments["text"] for call in said.calls)
    assert (edit, patch) == (f"DEBUG=true\nDB_PASSWORD={SECRET}\n", f"-DB_PASSWORD={SECRET}")
    assert SECRET not in str(attempts) + said.text
    assert (await client.give({call.id: "ok" for call in said.calls})).text == "cloud answer"
    assert SECRET not in cloud.seen


async def test_each_spelling_comes_back_as_it_was(front, cloud):
    text = "Dana Whitlock <DANA WHITLOCK> /home/dana-whitlock 藍鰭 蓝鳍 jonas's JONAS [HOST_1] ID_1"
    client = ChatClient(front.url, await add_key(front), tools=TOOLS)
    cloud.queue = [
        Reply(tool_calls=[READ]),
        lambda body: Reply(tool_calls=[ToolCall("write_file", {"text": result_in(body)}, "c2")]),
    ]
    await client.ask("Copy the notes")
    assert (await client.give({READ.id: text})).calls[0].arguments == {"text": text}
    assert "whitlock" not in cloud.seen.lower()


@pytest.mark.parametrize("protocol", CLIENTS)
async def test_under_mask_a_result_that_may_not_leave_is_withheld(front, cloud, local, protocol):
    client = CLIENTS[protocol](front.url, await add_key(front, switch="mask"), tools=TOOLS)
    cloud.queue = [Reply(tool_calls=[READ, ToolCall("read_file", {"path": "b"}, "call_2")])]
    await client.ask("Read both")
    said = await client.give({"call_1": "jonas has diabetes", "call_2": "Acme Pumps wants a call"})
    withheld, handed_over = (each["content"] for each in cloud.requests[1]["messages"][-2:])
    assert ("withheld" in withheld, handed_over) == (True, f"{placeholders(handed_over)[0]} wants a call")
    assert "withheld" in said.raw.sluice["notices"][0]
    assert ((await client.ask("Go on")).text, local.requests) == ("cloud answer", [])
    assert (await client.ask("We plan layoffs")).text == "local answer"
    assert not any(each in cloud.seen for each in ("diabetes", "Acme", "layoffs"))


async def test_a_failed_judge_keeps_the_request_local_and_is_asked_again(front, cloud, judge):
    key, judge.opinions["flaky"] = await add_key(front, switch="mask"), RuntimeError()
    assert (await ChatClient(front.url, key).ask("flaky question")).text == "local answer"
    del judge.opinions["flaky"]
    assert (await ChatClient(front.url, key).ask("flaky question")).text == "cloud answer"


@pytest.mark.parametrize("switch", ["on", "mask"])
async def test_what_was_sent_stays_the_same_also_after_a_restart(make_settings, cloud, judge, switch):
    """The judge overlooks Marlowe at first, and later finds the name in another message."""
    turns = ["Marlowe and jonas wrote it", "Ask 王小明 about Bluefin", "Tell Marlowe", "Thank jonas"]
    turns[1] += " and Acme Pumps, for $4,200" if switch == "mask" else ""
    cloud.reply = lambda body: f"Done for {placeholders(body['messages'])[-1]}s."
    client = ChatClient("", "", system="You help Dana Whitlock", tools=TOOLS)
    read = count_readings(judge)
    for run in (turns[:2], turns[2:3], turns[3:]):
        async with (
            open_sluice(make_settings(http={"listen": free_address()}), judge) as sluice,
            Fronts(None) as fronts,
        ):
            front = await fronts.serve(sluice)
            client.url, client.key = front.url, client.key or await add_key(front, switch=switch)
            read.clear()
            for text in run:
                assert (await client.ask(text)).raw.model == "vendor"
        assert run == turns[:2] or set(read) == set(run)
        judge.names.append("Marlowe")
    for earlier, later in zip(cloud.requests, cloud.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
    assert "Tell [PERSON_" in cloud.seen
    assert not any(each in cloud.seen for each in ("jonas", "Dana", "Acme", "4,200", "Bluefin"))


async def test_placeholders_differ_between_keys_and_restore_for_no_other(front, cloud):
    anna, ben = [await add_key(front, name) for name in ("anna", "ben")]
    for key, text in ((anna, "Ask jonas"), (ben, "Ask jonas"), (anna, "Ask 王小明, then jonas")):
        await ChatClient(front.url, key).ask(text)
    (annas,), (bens,), (_, again) = (placeholders(each) for each in cloud.requests)
    assert annas == again != bens
    cloud.reply = Reply(annas, tool_calls=[ToolCall("read_file", {"path": annas}, "call_1")])
    said = await ChatClient(front.url, ben, tools=TOOLS).ask(f"Who is {annas}?")
    assert (said.text, said.calls[0].arguments) == (annas, {"path": annas})


async def test_a_part_is_judged_once_until_the_glossary_changes(front, cloud, judge, tmp_path):
    client, read = MessagesClient(front.url, KEY, system="Be brief", tools=TOOLS), count_readings(judge)
    await client.ask("Tell me of Northwind")
    read.clear()
    await client.ask("Go on")
    client.system = "Be very brief"
    await client.ask("And then?")
    assert read == ["Go on", "Be very brief", "And then?"]
    with (tmp_path / "glossary.csv").open("a") as glossary:
        glossary.write("Northwind,customer,\n")
    assert (await client.ask("More")).text == "local answer"


async def test_a_changed_judge_judges_again(serve, judge):
    await ChatClient((await serve()).url, KEY).ask("Tell me of Northwind")
    judge.opinions["Northwind"] = Opinion(Level.A)
    assert (await ChatClient((await serve()).url, KEY).ask("Tell me of Northwind")).text == "cloud answer"
    stricter = await serve(judge={"encoder": {"strict": True}})
    assert (await ChatClient(stricter.url, KEY).ask("Tell me of Northwind")).text == "local answer"


@pytest.mark.parametrize("switch", ["on", "mask"])
async def test_a_private_answer_stays_private_without_its_question(serve, cloud, local, switch):
    front, local.reply = await serve(), "Tell the forty of them on Friday."
    client = ChatClient(front.url, await add_key(front, switch=switch))
    await client.ask("We plan layoffs")
    client.url, client.history = (await serve()).url, client.history[1:]
    said = await client.ask("Shorter")
    assert (said.raw.sluice["level"], cloud.requests) == ("A", [])


async def test_an_answer_to_a_hand_over_needs_that_switch_to_leave_again(front, cloud):
    client = ChatClient(front.url, await add_key(front, switch="mask"))
    cloud.queue = [lambda body: f"They owe {placeholders(body['messages'], 'AMOUNT')[0]}."]
    assert "4,200" in (await client.ask("Acme Pumps owes $4,200")).text
    client.history = client.history[1:]
    assert ((await client.ask("Shorter")).text, "4,200" in cloud.seen) == ("cloud answer", False)
    await front.sluice.store.policy.set_switch("key:editor", "on", by="admin")
    assert (await client.ask("Shorter still")).text == "local answer"


async def test_the_companys_instructions_go_only_where_they_may(serve, cloud, local):
    for instructions in ("Mention Bluefin.", "Mention Acme Pumps."):
        front = await serve(instructions=instructions)
        for text in ("Explain TCP", "We plan layoffs"):
            await ChatClient(front.url, KEY).ask(text)
    assert ["Mention [PROJECT_" in str(each) for each in cloud.requests] == [True, False]
    assert ("Acme" in cloud.seen, "Mention Bluefin" in local.seen, "Mention Acme" in local.seen) == (
        False,
        True,
        True,
    )


async def test_an_uploaded_file_is_read_here_and_judged(front, cloud, local):
    def upload(text: str) -> list[dict]:
        data = f"data:text/plain;base64,{base64.b64encode(text.encode()).decode()}"
        return [{"type": "file", "file": {"filename": "notes.txt", "file_data": data}}]

    assert (await ChatClient(front.url, KEY).ask(upload("jonas likes tea"))).text == "cloud answer"
    assert (await ChatClient(front.url, KEY).ask(upload("Acme Pumps is late"))).text == "local answer"
    assert ("[PERSON_1] likes tea" in cloud.seen, "Acme Pumps is late" in local.seen) == (True, True)


async def test_a_million_characters_go_whole_and_more_than_the_limit_is_refused_unread(front, cloud, judge):
    turn = [{"role": "user", "content": "plain words " * 400}, {"role": "assistant", "content": "and more"}]
    client, read = ChatClient(front.url, KEY, history=turn * 210), count_readings(judge)
    assert (await client.ask("Go on")).raw.sluice["notices"] == []
    assert len(cloud.requests[0]["messages"]) == 422
    read.clear()
    response = await front.api.post("/v1/chat/completions", json={"messages": [*turn * 420, turn[0]]})
    assert (response.status_code, response.json()["error"]["code"], read) == (413, "too_long", [])


async def test_nothing_of_a_history_is_stored_in_the_clear_and_forget_erases_it(front, tmp_path):
    await ChatClient(front.url, await add_key(front, switch="mask")).ask("Acme Pumps wrote to jonas")
    store = front.sluice.store
    stored = b"".join(file.read_bytes() for file in (tmp_path / "state").glob("sluice.db*"))
    assert await store.database.rows("SELECT 1 FROM known_parts")
    assert not any(word in stored for word in (b"Acme", b"jonas", b"sk-sluice"))
    await store.erasure.forget("key:editor", by="admin")
    assert await store.database.rows("SELECT 1 FROM known_parts") == []


def picture(text: str) -> str:
    """A PNG in Base64."""
    image, saved = Image.new("RGB", (640, 90), "white" if text else "teal"), io.BytesIO()
    ImageDraw.Draw(image).text((10, 20), text, "black", font_size=36)
    image.save(saved, "PNG")
    return base64.b64encode(saved.getvalue()).decode()


async def test_a_picture_is_read_here_and_only_its_text_can_leave(serve, cloud, local):
    front = await serve(workers={"office": {"vision": True}})

    def parts(text: str) -> dict[str, dict]:
        url = f"data:image/png;base64,{picture(text)}"
        return {
            "chat": {"type": "image_url", "image_url": {"url": url, "detail": "low"}},
            "responses": {"type": "input_image", "image_url": url, "detail": "auto"},
            "messages": {
                "type": "image",
                "source": {"type": "base64", "media_type": "image/png", "data": picture(text)},
            },
        }

    for protocol, make in CLIENTS.items():
        texts = ("Bluefin ships on Monday", "Acme Pumpz is late again", "")
        answers = [(await make(front.url, KEY).ask([parts(text)[protocol]])).text for text in texts]
        assert answers == ["cloud answer", "local answer", "local answer"]
        assert "[PROJECT_1] ships on Monday" in cloud.requests[-1]["messages"][-1]["content"]
        assert local.requests[-1]["messages"][-1]["content"][0]["type"] == "image_url"
    assert "base64" not in cloud.seen


async def test_a_picture_from_a_tool_that_cannot_be_read_does_not_end_the_session(front, cloud):
    cloud.queue = [Reply(tool_calls=[READ, ToolCall("read_file", {}, "call_2")])]
    client = MessagesClient(front.url, KEY, tools=TOOLS)
    await client.ask("Look at it")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": picture("")}}
    assert (await client.give({READ.id: [image], "call_2": "empty"})).text == "cloud answer"
    assert [each["role"] for each in cloud.requests[-1]["messages"][-3:]] == ["tool", "tool", "user"]
    assert "picture.png" in cloud.requests[-1]["messages"][-1]["content"]


async def test_a_result_does_not_repeat_the_private_name_of_a_tool_that_is_gone(serve, cloud):
    front = await serve(workers={"vendor": {"kind": "ollama"}})
    body = body_with("Dana Whitlock", "name") | {"tools": [], "response_format": None}
    assert (await front.api.post("/v1/chat/completions", json=body)).json()["model"] == "vendor"
    assert ("Dana" in cloud.seen, "PERSON_" in cloud.requests[0]["messages"][-1]["tool_name"]) == (
        False,
        True,
    )


async def test_values_from_every_earlier_request_stay_hidden_as_the_vault_grows(front, cloud, judge):
    client, names = (
        ChatClient(front.url, await add_key(front)),
        [f"Per{letter}son" for letter in "abcdefghijkl"],
    )
    for batch in (names[:7], names[7:8], names[8:11], names[11:]):
        judge.names = batch
        await client.ask(", ".join(batch))
    judge.names = []
    await client.ask(" and ".join(names))
    assert (
        len(placeholders(cloud.requests[-1]["messages"][-1])),
        "son" in cloud.seen.replace("json", ""),
    ) == (12, False)


async def test_the_answer_to_what_the_final_scan_blocked_stays_local(front, cloud, local):
    local.reply = "They are the pump people."
    system = [{"type": "text", "text": "You serve Acme"}, {"type": "text", "text": "Pumps"}]
    client = MessagesClient(front.url, KEY, system=system)
    assert (await client.ask("Who are they?")).raw.sluice["local_because"] == "final_scan"
    client.system = None
    assert ((await client.ask("Shorter")).raw.sluice["level"], cloud.requests) == ("A", [])


LONG_ANSWER = "Put the tall ones at the back, and water them all in the evening."


async def set_switch(front, switch: str) -> None:
    await front.sluice.store.policy.set_switch("http", switch, by="admin")


@pytest.mark.parametrize("protocol", CLIENTS)
@pytest.mark.parametrize("closed", ["off", "c_only"])
async def test_a_turn_typed_behind_a_closed_switch_never_leaves(serve, cloud, local, protocol, closed):
    front, cloud.reply, local.reply = await serve(), "OK", "OK"
    old = CLIENTS[protocol](front.url, KEY, system="It is Monday")
    await set_switch(front, closed)
    await old.ask("jonas grows tomatoes")
    await set_switch(front, "on")
    new = CLIENTS[protocol](front.url, KEY)
    assert [(await new.ask(text)).raw.model for text in ("Explain TCP", "And UDP?")] == ["vendor"] * 2
    old.url, old.system = (await serve()).url, "It is Tuesday"
    about = (await old.ask("Go on")).raw.sluice
    assert (about["zone"], "new conversation" in about["notices"][0]) == ("local", True)
    assert "tomatoes" not in cloud.seen


async def test_a_closed_turn_is_known_however_the_client_changes_it(front, cloud, local):
    async def zone(*texts: str) -> str:
        roles = {"Q": "user", "A": "assistant"}
        messages = [{"role": roles[text[0]], "content": text[2:]} for text in texts]
        response = await front.api.post("/v1/chat/completions", json={"messages": messages})
        return response.json()["sluice"]["zone"]

    await front.sluice.store.policy.set_company_stop(True, by="admin")
    local.queue = [LONG_ANSWER, "OK", "Its height."]
    for question in ("Q Plan my tomatoes", "Q Hello"):
        await zone(question)
    await front.sluice.store.policy.set_company_stop(False, by="admin")
    assert await zone("Q Plan my tomatoes", f"A {LONG_ANSWER}", "Q Why the back?") == "local"
    for history in (
        ["Q Plan my tomatoes", "A Put the tall"],
        ["Q Plan my tomatoes"],
        ["Q Plan my beds", f"A {LONG_ANSWER}"],
        [f"A {LONG_ANSWER}"],
        ["Q Why the back?", "A Its height."],
    ):
        assert await zone(*history, "Q Go on, please") == "local", history
    assert cloud.requests == []
    assert await zone("Q Is TCP reliable?", "A OK", "Q Why?") == "cloud"
    assert await zone("Q Hello") == await zone("Q Hello", "A cloud answer", "Q Why?") == "cloud"


@pytest.mark.parametrize("indent", [None, 2])
async def test_json_in_a_result_is_read_through_its_escapes_and_a_copy_keeps_its_values(front, cloud, indent):
    rows = {"customer": "宏達幫浦", "note": "Call\nAcme Pumps or\t王小明", "env": ENV}
    client = ChatClient(front.url, await add_key(front, switch="mask"), tools=TOOLS)
    cloud.queue = [
        Reply(tool_calls=[READ]),
        lambda body: Reply(tool_calls=[ToolCall("write_file", {"text": result_in(body)}, "c2")]),
    ]
    await client.ask("Copy the notes")
    (call,) = (await client.give({READ.id: json.dumps(rows, indent=indent)})).calls
    sent = str(json.loads(result_in(cloud.requests[1])))
    assert not any(each in sent for each in ("宏達", "Acme", "王小明", SECRET))
    assert json.loads(call.arguments["text"]) == rows
