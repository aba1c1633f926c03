"""Connection strings: baton://KEY@HOST:PORT,HOST:PORT?ca=CERTIFICATE, or https://KEY@HOST behind a proxy."""

from __future__ import annotations

import base64
import ipaddress
import re
import ssl
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ._errors import InvalidURL

_URL = re.compile(r"(?i:(baton|https|http))://([^@/]*)@([^/?#]*)(/[^?#]*)?(?:\?ca=([\w-]*))?", re.ASCII)
_ADDRESS = re.compile(r"(?:\[([\w:.%]+)\]|([\w.-]+))(?::(\d{1,5}))?")
_PORTS = {"baton": 7400, "https": 443, "http": 80}
_KEY_PREFIX = "batonkey1_"
_SEED_BYTES = 32
# Every station's certificate has this name, so it is recognised at whatever address leads to it.
_STATION_NAME = "web.baton.invalid"


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Target:
    """Where to connect, and as whom."""

    scheme: str
    key: str = field(repr=False)
    identity: str
    stations: list[Address]
    prefix: str
    tls: ssl.SSLContext | None
    server_name: str | None

    def address(self, text: str) -> Address:
        return _address(self.scheme, text)


def parse(url: str, stations: str | Sequence[str] = ()) -> Target:
    """Read a connection string. If there are stations, they replace its own. No error quotes the string."""
    found = _URL.fullmatch(_uncopied(url))
    if not found:
        raise InvalidURL(
            "that is not a connection string, which reads baton://KEY@HOST:PORT?ca=...; "
            "make one with `baton key create --url`"
        )
    scheme, key, own, prefix, authority = found.groups()
    scheme = scheme.lower()
    listed = (stations if isinstance(stations, str) else ",".join(stations)).strip() or own
    addresses = [_address(scheme, text) for text in listed.split(",") if text.strip()]
    if not addresses:
        raise InvalidURL("the connection string names no station; copy all of it again")
    identity = _identity(key)
    if scheme == "baton":
        return Target(scheme, key, identity, addresses, "", _trusting(authority or ""), _STATION_NAME)
    tls = None
    if scheme == "https":
        tls = _trusting(authority) if authority else ssl.create_default_context()
    return Target(scheme, key, identity, addresses, (prefix or "").rstrip("/"), tls, None)


def _uncopied(text: str) -> str:
    """Remove what copying adds to a word: spaces, line breaks, quotes and invisible marks."""
    return "".join(c for c in text if not (c.isspace() or c in "\"'`" or unicodedata.category(c) in ("Cf", "Pi", "Pf")))


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def _identity(key: str) -> str:
    """Return the name in a key, which holds a seed, that name and a checksum."""
    try:
        raw = _decode(key[len(_KEY_PREFIX) :])
    except ValueError:
        raw = b""
    body, checksum = raw[:-4], int.from_bytes(raw[-4:], "big")
    if not re.fullmatch(_KEY_PREFIX + r"[\w-]+", key) or len(body) <= _SEED_BYTES or zlib.crc32(body) != checksum:
        raise InvalidURL("the key in the connection string is cut short or mistyped; copy all of it again")
    return body[_SEED_BYTES:].decode(errors="replace")


def _address(scheme: str, text: str) -> Address:
    found = _ADDRESS.fullmatch(text.strip())
    if not found or int(found[3] or 0) > 65535:
        raise InvalidURL(f"{text!r} is not a station's address; write HOST:PORT, as in 127.0.0.1:7400")
    address = Address(found[1] or found[2], int(found[3] or _PORTS[scheme]))
    if scheme == "http" and not _is_loopback(address.host):
        raise InvalidURL(f"http:// would send the key to {address} in the clear; use baton:// or https://")
    return address


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _trusting(authority: str) -> ssl.SSLContext:
    """Return settings that trust this authority, and no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        context.load_verify_locations(cadata=_decode(authority))
    except (ValueError, ssl.SSLError):
        raise InvalidURL(
            "the certificate at the end of the connection string is missing or cut short; copy all of it again"
        ) from None
    return context
