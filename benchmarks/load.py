"""Sustained load at Telegram's cap: python -m benchmarks.load [--minutes 10] [--chats 500] [--rate 30]"""

import argparse
from collections import Counter

from benchmarks.rig import USERS, at_rate, open_rig, percentile, question


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--chats", type=int, default=500)
    parser.add_argument("--rate", type=int, default=30, help="messages a second")
    options = parser.parse_args()
    a_minute = 60 * options.rate
    with open_rig() as rig:
        rig.start()
        memory = []
        for number in at_rate(options.rate, options.minutes * a_minute):
            turn, chat = divmod(number, options.chats)
            rig.ask(USERS[chat], question("ABC"[chat % 3], turn))
            if (number + 1) % a_minute == 0:
                memory.append(rig.megabytes())
        rig.wait_for_all(options.minutes * 30)
        for minute, megabytes in enumerate(memory):
            waits = [each.wait for each in rig.asked[minute * a_minute :][:a_minute] if each.replies]
            median, slow = percentile(waits, 50), percentile(waits, 95)
            print(f"minute {minute + 1:2}: wait median {median:.2f} s, 95th {slow:.2f} s; {megabytes:.0f} MB")
        replies = sorted(at for each in rig.asked for at in each.replies)
        print(f"{(len(replies) - 1) / (replies[-1] - replies[0]):.1f} replies a second; {rig.tally()}")
        for text, count in Counter(text for each in rig.other_texts.values() for _, text in each).most_common(
            3
        ):
            print(f"{count} times, instead of an answer or before it: {text!r}")


if __name__ == "__main__":
    main()
