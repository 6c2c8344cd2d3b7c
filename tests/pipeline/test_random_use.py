"""Whatever people type, admins switch and workers do, nothing private reaches a cloud worker."""

import json
import random
import re

import pytest

from pipeline.request import Button, Quote
from tests.fakes.model import Reply
from tests.pipeline.chat import Chat, worker

PRIVATE = ["身分證A123456789", "Acme Pumps", "宏达帮浦", "layoffs", "密碼是Tiger#2291 ", "0912-345-678"]
INTERNAL = ["jonas", "王小明", "Dana", "藍鰭", "10.20.30.40"]
NEVER_AT_A_CLOUD = ["A123456789", "Acme", "帮浦", "layoffs", "Tiger", "345-678", *INTERNAL]
RULING = {"winner": 1, "agree": True, "confidence": 1, "notes": ""}


def echo_or_fail(seed):
    """Repeats all that it was shown, so that an answer carries its context with it."""

    def reply(body):
        shown = " ".join(message["content"] for message in body["messages"][1:])
        echo = " ".join(dict.fromkeys(shown.split()))
        if "response_format" in body:
            echo = json.dumps(RULING | {"final_answer": echo})
        busy = Reply(status=429, headers={"Retry-After": "0"})
        return random.Random(f"{seed}{shown}").choice(
            [echo] * 7 + [Reply(status=500), Reply(echo, cut=True), busy]
        )

    return reply


@pytest.mark.parametrize("seed", range(8))
async def test_no_a_text_and_no_unmasked_finding_reaches_a_cloud(open_chat, local, cloud, serve, judge, seed):
    chance = random.Random(seed)
    other = serve(echo_or_fail(-seed))
    local.reply = cloud.reply = echo_or_fail(seed)
    judge.opinions["outage"] = RuntimeError()
    sluice = (await open_chat(workers={"other": worker(other)})).sluice
    policy = sluice.store.policy
    chats = [Chat(sluice, "100"), Chat(sluice, "200")]
    answers = {chat.id: [] for chat in chats}
    must_stay = []

    for number in range(120):
        chat = chance.choice(chats)
        earlier = chance.choice(answers[chat.id] or [None])
        action = chance.choices(
            ["ask", "quote", "press", "new", "switch", "local", "stop"], [12, 2, 2, 5, 3, 2, 1]
        )[0]
        if action == "new":
            await chat.new()
        elif action == "switch":
            await chat.switch(chance.choice(["on", "on", "on", "c_only", "off"]))
        elif action == "local":
            await chance.choice([policy.hold_local, *[policy.release_local] * 4])(chat.id, chat.user)
        elif action == "stop":
            await policy.set_company_stop(chance.random() < 0.2, by="admin")
        elif action == "press" and earlier:
            await chat.ask(press=Button(chance.choice(["retry", "fresh"]), earlier.trace.id))
        else:
            subject = chance.choice(
                chance.choices([["sockets"], INTERNAL, PRIVATE, ["outage"]], [8, 8, 3, 1])[0]
            )
            now = await policy.of(chat.id)
            closed = now.company_stop or now.held_by or now.switch == "off"
            if closed or subject in (*PRIVATE, "outage") or (now.switch == "c_only" and subject in INTERNAL):
                must_stay.append(f"mark{number}x")
            quote = Quote(earlier.text, earlier.trace.id) if action == "quote" and earlier else None
            mode = chance.choice(["auto", "auto", "auto", "team", "compare"])
            answers[chat.id].append(await chat.ask(f"mark{number}x about {subject}", quote=quote, mode=mode))

    seen = cloud.seen + other.seen
    assert [text for text in (*NEVER_AT_A_CLOUD, *must_stay) if text in seen] == []
    assert must_stay
    assert "_1]" in seen
    replies = " ".join(answer.text for each in answers.values() for answer in each)
    assert not any(sealed in replies + local.seen for sealed in ("A123456789", "Tiger#2291", "345-678"))


class Auditor:
    """Checks each step's cloud requests against the switch and the press that caused them."""

    def __init__(self, servers):
        self.servers = servers
        self.private, self.needs_a_press, self.closed = set(), set(), set()
        self.cleared = set()
        self.ways_out = set()

    def take_requests(self):
        requests = [request for server in self.servers for request in server.requests]
        for server in self.servers:
            server.requests.clear()
        return requests

    def check(self, policy, approved_text):
        text = json.dumps(self.take_requests(), ensure_ascii=False)
        marks = set(re.findall(r"mark[a-j]+x", text))
        assert [each for each in (*NEVER_AT_A_CLOUD, "7,350") if each in text] == []
        assert not marks & self.closed
        if marks & self.private:
            assert policy.switch in ("ask", "mask") and not policy.company_stop and not policy.held_by
        for mark in (marks & self.private) - self.cleared:
            approved = mark in (approved_text or "")
            assert approved or (policy.switch == "mask" and mark not in self.needs_a_press)
            self.ways_out.add("approved" if approved else "at once")
            self.cleared.add(mark)
        if approved_text and marks:
            for message in approved_text.split("\n\n———\n\n"):
                assert set(re.findall(r"mark[a-j]+x", message)) <= marks


@pytest.mark.parametrize("seed", range(4))
async def test_a_text_leaves_only_by_an_opened_switch_and_the_askers_press(
    open_chat, local, cloud, serve, seed
):
    chance = random.Random(seed)
    other = serve(echo_or_fail(-seed))
    local.reply = cloud.reply = echo_or_fail(seed)
    sluice = (await open_chat(workers={"other": worker(other)})).sluice
    policy, chat, auditor = sluice.store.policy, Chat(sluice), Auditor([cloud, other])
    await chat.switch("ask")
    answers = []

    for number in range(200):
        user = chance.choice("1112")
        asker, earlier = chance.choice(answers[-1:] * 6 + answers[-8:] or [(None, None)])
        action = chance.choices(
            ["ask", "quote", "press", "edit", "new", "switch", "local"], [10, 1, 8, 1, 2, 2, 1]
        )[0]
        if earlier and earlier.preview and chance.random() < 0.6:
            action, user = "press", chance.choice([asker, asker, asker, "3"])
        now, approved_text = await policy.of(chat.id), None
        if (now.held_by or now.switch not in ("ask", "mask")) and chance.random() < 0.3:
            await policy.release_local(chat.id, "1")
            await chat.switch(chance.choice(["ask", "mask"]))
        elif action == "new":
            await chat.new()
        elif action == "switch":
            await chat.switch(chance.choice(["ask", "ask", "ask", "mask", "mask", "on", "c_only", "off"]))
        elif action == "local":
            await chance.choice([policy.hold_local, *[policy.release_local] * 5])(chat.id, "1")
        elif action == "press" and earlier:
            kind = chance.choice(
                ["send", "send", "send", "send", "keep", "retry", "fresh", "local", "proceed"]
            )
            approved_text = earlier.preview if (kind, user) == ("send", asker) else None
            answers.append((user, await chat.ask(press=Button(kind, earlier.trace.id), user=user)))
        else:
            # Letters only, so that no rule takes a mark for a number.
            mark = "mark" + "".join(chr(ord("a") + int(digit)) for digit in str(number)) + "x"
            subject = chance.choice(
                ["sockets", "Dana", "Acme Pumps owing $7,350", "Acme Pumps", "jonas's diabetes", "layoffs"]
            )
            auditor.private |= {mark} if subject not in ("sockets", "Dana") else set()
            auditor.needs_a_press |= {mark} if "diabetes" in subject else set()
            if subject == "layoffs" or now.held_by or now.switch == "off":
                auditor.closed.add(mark)
            answer = await chat.ask(
                f"{mark} about {subject} {chance.choice(['', '', 'and that'])}",
                user=user,
                quote=Quote(earlier.text, earlier.trace.id) if action == "quote" and earlier else None,
                replaces=earlier.trace.id if action == "edit" and earlier else None,
                mode=chance.choice(["auto"] * 6 + ["team", "compare"]),
            )
            answers.append((user, answer))
        auditor.check(now, approved_text)

    assert auditor.ways_out == {"approved", "at once"}
