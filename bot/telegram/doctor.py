"""What `sluice doctor` checks of Telegram."""

from contextlib import suppress

from bot.chat.users import SHARED_IDS
from bot.telegram.api import ApiError, Json, Rejected, TokenRefused, open_api
from bot.telegram.poller import BAD_TOKEN
from config.settings import Settings


async def examine_telegram(settings: Settings, token: str) -> list[tuple[bool, str]]:
    """Never polls, so it is safe beside a running bot."""
    admins = _admins(settings.telegram.admins)
    async with open_api(settings.telegram, token) as api:
        try:
            me = await api.call("getMe")
        except (TokenRefused, Rejected):
            return [(False, BAD_TOKEN), admins]
        except ApiError:
            return [(False, "Telegram: no answer. Check the network, and `telegram.api_url`."), admins]
        findings = [(True, f"Telegram: the token is that of @{me.get('username')}."), _privacy(me), admins]
        with suppress(ApiError):
            if (await api.call("getWebhookInfo")).get("url"):
                mend = "Remove it with the Bot API's deleteWebhook, or make a new bot."
                findings.append((False, f"Telegram: this bot has a webhook, so it cannot be polled. {mend}"))
    return findings


def _privacy(me: Json) -> tuple[bool, str]:
    if me.get("can_read_all_group_messages"):
        return True, "Telegram: group privacy mode is off, so mentions and long pastes work in groups."
    return True, (
        "Telegram: group privacy mode is on, so in a group only commands and replies reach the bot. "
        "For mentions too, send /setprivacy to @BotFather, choose Disable, and re-add the bot to the group."
    )


def _admins(admins: list[int]) -> tuple[bool, str]:
    if shared := [admin for admin in admins if str(admin) in SHARED_IDS]:
        return (
            False,
            f"Telegram: {shared[0]} is an id that many people share. Take it out of `telegram.admins`.",
        )
    if not admins:
        mend = "Write to the bot, and put the id that it tells you under `telegram.admins`."
        return False, f"Telegram: there is no admin, so nobody can admit people or open the cloud. {mend}"
    return (
        True,
        f"Telegram: the admins are {', '.join(map(str, admins))}. Each must send the bot /start once.",
    )
