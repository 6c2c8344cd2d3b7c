"""Against a real Radicale server."""

import asyncio
import socketserver
import ssl
import threading
import uuid
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import httpx
import icalendar
import pytest
import radicale
import radicale.config

from pipeline.workers import locality
from tests.tools.support import PRIYA, TOM, ZONE, events, kinds

ACCOUNT = ("sluice", "pass word")
WEEKLY_IN_ORCHID = """BEGIN:VCALENDAR
VERSION:2.0
PRODID:-//Another program//EN
BEGIN:VEVENT
UID:weekly
DTSTAMP:20350101T000000Z
DTSTART:20350105T070000Z
DTEND:20350105T080000Z
RRULE:FREQ=WEEKLY
SUMMARY:Board
LOCATION:orchid
END:VEVENT
END:VCALENDAR
"""


class Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True
    is_down = False


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(application, tls=None):
    with make_server("127.0.0.1", 0, application, Server, Quiet) as running:
        if tls:
            running.socket = tls.wrap_socket(running.socket, server_side=True)
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield running
        finally:
            running.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("radicale")
    (folder / "users").write_text(":".join(ACCOUNT))
    auth = {"type": "htpasswd", "htpasswd_filename": str(folder / "users"), "htpasswd_encryption": "plain"}
    configuration = radicale.config.load()
    configuration.update(
        {"auth": auth | {"delay": "0"}, "storage": {"filesystem_folder": str(folder)}}, "test"
    )
    application = radicale.Application(configuration)

    def unless_down(environ, start_response):
        if running.is_down:
            start_response("503 Service Unavailable", [])
            return []
        return application(environ, start_response)

    with serving(unless_down) as running:
        yield running


@pytest.fixture
def collection(server):
    """Another program's view of an empty calendar."""
    server.is_down = False
    url = f"http://127.0.0.1:{server.server_port}/sluice/{uuid.uuid4().hex}/"
    with httpx.Client(base_url=url, auth=ACCOUNT, trust_env=False) as client:
        client.request("MKCALENDAR", "").raise_for_status()
        yield client


@pytest.fixture
def open_caldav(open_office, collection, monkeypatch):
    monkeypatch.setenv("CALDAV_PASSWORD", ACCOUNT[1])
    table = {"url": str(collection.base_url), "username": ACCOUNT[0], "password_env": "CALDAV_PASSWORD"}
    return lambda **changes: open_office(caldav=table | changes)


def stored(collection):
    return icalendar.Calendar.from_ical(collection.get("").text).events


async def test_book_list_move_and_cancel(open_caldav, collection):
    morgan = await open_caldav()
    await morgan.have_done('book "預算; Q1, <all>" in Orchid friday at 3pm with Priya')
    (event,) = stored(collection)
    assert (event["SUMMARY"], event["LOCATION"]) == ("預算; Q1, <all>", "Orchid")
    assert "ATTENDEE" not in event
    assert (morgan.sluice.notices, await events(morgan.sluice)) == ([], [])

    assert "15:00–16:00, in Orchid, with Priya Nair" in (await morgan.ask("what's on friday?")).text
    assert "with Morgan Reyes" in (await morgan.colleague(PRIYA).ask("what's on friday?")).text
    assert "Nothing in your calendar" in (await morgan.colleague(TOM).ask("what's on friday?")).text

    await morgan.have_done("move friday's meeting to 5pm")
    assert [(each.start.astimezone(ZONE).hour, each.sequence) for each in stored(collection)] == [(17, 1)]

    done = await morgan.have_done("cancel friday's meeting and tell everyone")
    assert (stored(collection), [each.user for each in done.notifications]) == ([], [PRIYA])


async def test_another_programs_series_takes_its_room_and_stays_unseen(open_caldav, collection):
    collection.put("weekly.ics", content=WEEKLY_IN_ORCHID).raise_for_status()
    morgan = await open_caldav()
    assert "Orchid is taken" in (await morgan.ask("book Orchid friday at 3pm")).text
    await morgan.start_afresh()
    assert (await morgan.ask("cancel the board meeting")).text == "You have no upcoming events."


async def test_two_people_cannot_book_one_room(open_caldav, collection):
    morgan = await open_caldav()
    people = [morgan.colleague(user) for user in "1234"]
    asked = [await each.ask("book Orchid friday at 3pm") for each in people]
    done = await asyncio.gather(*(each.press(answer) for each, answer in zip(people, asked, strict=True)))
    assert (sum(each.text.startswith("Booked") for each in done), len(stored(collection))) == (1, 1)


async def test_an_outage_loses_no_confirmation(open_caldav, collection, server):
    morgan = await open_caldav()
    asked = await morgan.ask("book a retro friday at 3pm")
    server.is_down = True
    failed = await morgan.press(asked)
    assert kinds(failed) == ["confirm"]
    assert (await morgan.ask("what's on friday?")).refusal == "calendar.unreachable"
    server.is_down = False
    assert (await morgan.press(failed)).text.startswith("Booked")
    assert len(stored(collection)) == 1


async def test_a_wrong_password_is_reported_at_start(open_caldav, monkeypatch):
    monkeypatch.setenv("CALDAV_PASSWORD", "wrong")
    assert "HTTP 401" in (await open_caldav()).sluice.notices[0]


async def test_a_server_outside_the_local_zone_gets_nothing(open_caldav, collection, monkeypatch):
    morgan = await open_caldav()
    asked = await morgan.ask("book a retro friday at 3pm")
    monkeypatch.setattr(locality, "is_private", lambda _: False)
    assert "did not answer" in (await morgan.press(asked)).text
    assert stored(collection) == []


async def test_an_event_moves_behind_a_proxy_that_compresses(open_caldav, collection, server):
    def like_apache(environ, start_response):
        compresses = "gzip" in environ.get("HTTP_ACCEPT_ENCODING", "")

        def start(status, headers):
            tagged = [(name, value[:-1] + '-gzip"' if name == "ETag" else value) for name, value in headers]
            return start_response(status, tagged if compresses else headers)

        return server.get_app()(environ, start)

    with serving(like_apache) as proxy:
        morgan = await open_caldav(url=str(collection.base_url.copy_with(port=proxy.server_port)))
        await morgan.have_done("book a retro friday at 3pm")
        assert (await morgan.have_done("move the retro to 5pm")).text.startswith("Moved")
    assert [each.start.astimezone(ZONE).hour for each in stored(collection)] == [17]


async def test_a_companys_own_certificate_is_trusted_once_it_is_named(
    open_caldav, collection, server, certificate, monkeypatch
):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with serving(server.get_app(), tls) as secure:
        url = str(collection.base_url.copy_with(scheme="https", port=secure.server_port))
        assert "cannot be used" in (await open_caldav(url=url)).sluice.notices[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        await (await open_caldav(url=url)).have_done("book a retro friday at 3pm")
    assert len(stored(collection)) == 1
