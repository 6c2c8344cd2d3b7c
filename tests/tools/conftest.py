from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.tools.helpdesk import helpdesk
from tests.tools.support import HELPDESK, NAMES, OFFICE, Person, intend, serving


@pytest.fixture
def open_office(start, judge):
    """Keywords change [tools]; `top` changes other settings. Returns Morgan."""
    intend(judge, "calendar")

    async def open_one(top=None, **tools):
        sluice = await start(tools=OFFICE | tools, **(top or {}))
        for user, name in NAMES.items():
            await sluice.colleagues.remember(user, name, None, "en" if name.isascii() else "zh-TW")
        return Person(sluice)

    return open_one


@pytest.fixture
async def morgan(open_office):
    return await open_office()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A file with a self-signed certificate for 127.0.0.1, and its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=office"), datetime.now(UTC)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, SHA256())
    )
    file = tmp_path_factory.mktemp("tls") / "office.pem"
    file.write_bytes(
        signed.public_bytes(Encoding.PEM)
        + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    return file


@pytest.fixture(scope="session")
def _helpdesk_over_http(tmp_path_factory):
    file, tokens = tmp_path_factory.mktemp("helpdesk") / "calls.jsonl", []
    inner = helpdesk(file).streamable_http_app()

    async def app(scope, receive, send):
        if scope["type"] == "http":
            tokens.append(dict(scope["headers"]).get(b"authorization"))
        await inner(scope, receive, send)

    with serving(app) as url:
        yield f"{url}/mcp", file, tokens


@pytest.fixture
def helpdesk_calls(_helpdesk_over_http):
    _, file, _ = _helpdesk_over_http
    file.unlink(missing_ok=True)
    return file


@pytest.fixture
def helpdesk_tokens(_helpdesk_over_http):
    *_, tokens = _helpdesk_over_http
    tokens.clear()
    return tokens


@pytest.fixture
def open_helpdesk(open_office, judge, _helpdesk_over_http, helpdesk_calls):
    """An office with the helpdesk's tools. `server` changes [tools.mcp.helpdesk]."""

    async def open_one(server=None, **changes):
        table = HELPDESK | {"url": _helpdesk_over_http[0]} | (server or {})
        asker = await open_office(mcp={"helpdesk": table}, **changes)
        intend(judge, "tool")
        return asker

    return open_one


@pytest.fixture
async def asker(open_helpdesk):
    return await open_helpdesk()
