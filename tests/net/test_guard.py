"""The rules about addresses, as pure functions: nothing here connects anywhere."""

import pytest

from updatebot.net.guard import covers, refusal, shown


@pytest.mark.parametrize(
    "address", ["169.254.169.254", "169.254.0.1", "fe80::1%eth0", "::ffff:169.254.169.254", "fd00:ec2::254"]
)
def test_link_local_addresses_are_refused_by_number_and_by_name(address):
    literal = f"[{address}]" if ":" in address else address
    assert "link-local" in refusal(f"http://{literal}/", addresses=[], allowed_hosts=[])
    assert "link-local" in refusal(
        "https://charts.invalid/", addresses=["192.0.2.1", address], allowed_hosts=["*.invalid"]
    )


def test_private_addresses_are_fine_unless_the_operator_lists_hosts():
    assert refusal("https://charts.invalid/", addresses=["10.0.0.1"], allowed_hosts=[]) is None
    assert "allowed_hosts" in refusal("https://good.invalid@bad.invalid/", addresses=[], allowed_hosts=["good.invalid"])


@pytest.mark.parametrize(
    ("url", "covered"),
    [
        ("https://A.invalid:443/team/index.yaml", True),
        ("http://a.invalid/team/index.yaml", False),
        ("https://a.invalid:8443/team/", False),
        ("https://a.invalid.b.invalid/team/", False),
        ("https://a.invalid/team-b/", False),
        ("https://a.invalid/team/%2e%2e/other", False),
    ],
)
def test_a_scope_covers_its_scheme_host_port_and_path(url, covered):
    assert covers("https://a.invalid/team", url) is covered


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:secret@a.invalid/b?sig=secret", "https://a.invalid/b"),
        ("example/shop", "example/shop"),
        ("me:secret@a.invalid/b?sig=secret", "a.invalid/b"),
    ],
)
def test_a_url_is_shown_without_its_secrets(url, expected):
    assert shown(url) == expected
