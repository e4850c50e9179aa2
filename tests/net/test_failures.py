"""Which failures count as an outage, so that a review is done again."""

import httpx
import pytest

from updatebot.net.failures import explain


@pytest.mark.parametrize(
    ("error", "is_outage"),
    [
        (httpx.ReadTimeout(""), True),
        (httpx.ConnectError("[Errno 111] Connection refused"), True),
        (httpx.ConnectError("[Errno 104] Connection reset by peer"), True),
        (httpx.ConnectError("[SSL: UNEXPECTED_EOF_WHILE_READING] EOF occurred in violation of protocol"), True),
        (httpx.ConnectError("[SSL: WRONG_VERSION_NUMBER] wrong version number"), False),
        (httpx.ConnectError("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed"), False),
    ],
)
def test_what_may_pass_is_an_outage(error, is_outage):
    assert explain("https://charts.invalid", error).transient == is_outage
