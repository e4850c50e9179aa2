"""Which failures count as an outage, so that a review is done again."""

import ssl

import httpx
import pytest

from updatebot.net.failures import explain


def connecting(cause):
    error = httpx.ConnectError(str(cause))
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "is_outage"),
    [
        (httpx.ReadTimeout(""), True),
        (connecting(ConnectionRefusedError()), True),
        (connecting(ConnectionResetError()), True),
        (connecting(ssl.SSLEOFError()), True),
        (connecting(ssl.SSLError("wrong version number")), False),
        (connecting(ssl.SSLCertVerificationError()), False),
    ],
)
def test_what_may_pass_is_an_outage(error, is_outage):
    assert explain("https://charts.invalid", error).transient == is_outage
