"""The guard as a pure function: no test here looks anything up or connects to it."""

from ipaddress import ip_address

import pytest

from reelguard.errors import InvalidError
from reelguard.outbound.guard import permits, refuse_early
from reelguard.outbound.urls import redact_url

NOT_PUBLIC = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
    *("100.64.0.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "ff02::1"),
    *("::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::a01:203", "2002:a01:203::", "fec0::1"),
]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_address_that_is_not_public_is_refused(address):
    assert not permits(ip_address(address), "videos.example", [])


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_public_address_is_permitted(address):
    assert permits(ip_address(address), "videos.example", [])


@pytest.mark.parametrize(
    ("entry", "permitted"),
    [
        ("10.0.0.0/8", True),
        ("10.1.2.3", True),
        ("LMS.school.example.", True),
        ("10.2.0.0/16", False),
        ("school.example", False),
    ],
)
def test_operator_can_allow_a_host_or_a_network(entry, permitted):
    assert permits(ip_address("10.1.2.3"), "lms.school.example", [entry]) == permitted


@pytest.mark.parametrize("url", ["http://127.0.0.1/a", "https://[::1]:8/", "http://x@localhost"])
def test_refusal_names_the_setting(url):
    with pytest.raises(InvalidError, match="REELGUARD_ALLOWED_HOSTS"):
        refuse_early(url, [])


def test_shown_url_has_no_secret():
    assert (
        redact_url("https://me:pw@videos.example:8/a.mp4?sig=1#t")
        == "https://videos.example:8/a.mp4"
    )
