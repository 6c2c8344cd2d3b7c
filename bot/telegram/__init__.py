"""The Telegram front: polling, parsing, rendering and sending. `front.py` joins them to `bot.chat`."""
