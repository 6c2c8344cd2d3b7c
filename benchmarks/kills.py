"""kill -9 at random moments: python -m benchmarks.kills [--kills 50] [--messages 1000]

Every tenth message asks for an action, whose Confirm button is pressed twice.
"""

import argparse
import json
import random
import re
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from benchmarks.rig import USERS, Rig, at_rate, numbered_answer, open_rig, question
from pipeline.messages import ToolCall
from tests.fakes.model import Body, Reply
from tests.fakes.telegram import Call

_CHATS = 90
_PER_SECOND = 25
_SETTLING_SECONDS = 3


def local_answer(body: Body) -> Reply:
    if body.get("tools"):
        note = re.findall(r"note #(\d+)", body["messages"][-1]["content"])[-1]
        return Reply(tool_calls=[ToolCall("add_note", {"note": note})])
    return Reply(numbered_answer(body), delay=0.05)


def confirm_everything(rig: Rig) -> None:
    note = rig.telegram.on_call

    def press_twice(call: Call) -> None:
        note(call)
        if call.status == 200 and (button := re.search(r"confirm:[\w-]+", str(call.params))):
            user = call.params["chat_id"]
            for _ in range(2):
                rig.telegram.press(
                    user, {"message_id": 1, "chat": {"id": user, "type": "private"}}, button[0]
                )

    rig.telegram.on_call = press_twice


def send(rig: Rig, numbers: range, actors: list[int]) -> None:
    for index in at_rate(_PER_SECOND, len(numbers)):
        if (number := numbers[index]) % 10 == 9:
            actors.append(actor := USERS[_CHATS + len(actors)])
            rig.telegram.say(actor, f"/do add the note #{actor} to the notebook")
        else:
            turn, chat = divmod(number, _CHATS)
            rig.ask(USERS[chat], question("ABC"[chat % 3], turn))


def report_actions(rig: Rig, actors: list[int], notebook: Path) -> None:
    runs = Counter(map(int, notebook.read_text(encoding="utf-8").split()))
    told = {actor: " ".join(text for _, text in rig.other_texts[actor]) for actor in actors}
    done = {actor for actor in actors if "Done: add_note" in told[actor]}
    unknown = {actor for actor in actors if "answer never came" in told[actor]} - done
    print(
        f"{len(actors)} actions: {len(runs)} ran, {runs.total() - len(runs)} runs too many; "
        f"{len(done)} reported done, of which {len(done - runs.keys())} had not run; "
        f"{len(unknown)} reported as cut off"
    )
    for actor in set(actors) - done - unknown:
        print(f"No outcome for one action. Its asker was told: {told[actor]!r}")


def report_repeats(rig: Rig, kills: list[float]) -> None:
    """Promise 7 allows a repeat only when the kill came between a send and its record."""
    gaps = [min((kill - sent for kill in kills), key=abs) for each in rig.asked for sent in each.replies[:-1]]
    if gaps:
        print(f"Every repeated reply was first sent within {max(map(abs, gaps)) * 1000:.0f} ms of a kill")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--messages", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, batch = random.Random(options.seed), options.messages // options.kills
    kills: list[float] = []
    actors: list[int] = []
    with open_rig() as rig:
        (notebook := rig.folder / "notebook.txt").touch()
        server = [sys.executable, str(Path(__file__).with_name("notebook_server.py")), str(notebook)]
        tools = f'[tools.mcp.notes]\ncommand = {json.dumps(server)}\nallow = ["add_note"]'
        rig.configure(telegram="merge_wait_seconds = 0", tables=f"[tools]\ncalendar = []\n{tools}")
        rig.local.reply = local_answer
        confirm_everything(rig)
        for first in range(0, options.kills * batch, batch):
            rig.start()
            sender = threading.Thread(target=send, args=(rig, range(first, first + batch), actors))
            sender.start()
            time.sleep(chance.uniform(0, batch / _PER_SECOND))
            rig.process.kill()
            kills.append(time.monotonic())
            rig.process.wait()
            sender.join()
        rig.start()
        rig.wait_for_all()
        rig.wait(lambda: all(len(rig.other_texts[actor]) > 1 for actor in actors))
        time.sleep(_SETTLING_SECONDS)
        print(f"{len(kills)} kills. {rig.tally()}")
        report_repeats(rig, kills)
        report_actions(rig, actors, notebook)


if __name__ == "__main__":
    main()
