"""Which addresses we talk to, and which may have a credential. Pure functions."""

from __future__ import annotations

import ipaddress
import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

_METADATA = ("fd00:ec2::254", "100.100.100.200")  # Cloud metadata services that are not link-local.


def refusal(url: str, addresses: Sequence[str], allowed_hosts: Sequence[str]) -> str | None:
    """Why `url`, whose host resolves to `addresses`, must not be requested."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme not in ("http", "https") or not host:
        return "it is not an HTTP address"
    if allowed_hosts and not any(
        fnmatchcase(name, pattern.lower()) for pattern in allowed_hosts for name in (host, parts.netloc)
    ):
        return f"{host} is not in allowed_hosts"
    return "it is a link-local or cloud metadata address" if any(map(is_forbidden, (host, *addresses))) else None


def is_forbidden(address: str) -> bool:
    parsed = _address(address)
    return parsed is not None and (parsed.is_link_local or str(parsed) in _METADATA)


def is_loopback(host: str) -> bool:
    parsed = _address(host)
    return parsed.is_loopback if parsed else host == "localhost"


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        parsed = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return (parsed.ipv4_mapped or parsed) if parsed.version == 6 else parsed


def origin(url: str) -> tuple[str, str, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or {"http": 80, "https": 443, "oci": 443}.get(parts.scheme)


def covers(scope: str, url: str) -> bool:
    """Whether `url` has the scheme, host and port of `scope` and lies under its path."""
    try:
        if origin(scope) != origin(url):
            return False
    except ValueError:
        return False
    path = posixpath.normpath("/" + unquote(urlsplit(url).path).replace("\\", "/").lstrip("/"))
    return f"{path}/".startswith(unquote(urlsplit(scope).path).rstrip("/") + "/")


def shown(url: str) -> str:
    """A URL without its password and query, which may be a signature."""
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"
