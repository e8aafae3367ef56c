import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from reelguard.outbound.requests import send
from tests.site import Site


@pytest.mark.parametrize(
    ("no_proxy", "proxied"),
    [
        ("", True),
        ("10.0.0.0/8, .example", True),
        (".example, 127.0.0.0/8", False),
        ("127.0.0.1", False),
        ("127.0.0.1:PORT", False),
        ("*", False),
    ],
)
def test_proxy_needs_no_scheme_and_is_skipped_for_a_network(monkeypatch, no_proxy, proxied):
    async def get(url):
        async with send("GET", httpx.URL(url), ["127.0.0.1"], 30, {}) as response:
            return response.status_code

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Site() as site, Site() as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.port}")
        monkeypatch.setenv("NO_PROXY", no_proxy.replace("PORT", str(site.port)))
        # The browser's tests leave an event loop running on this thread.
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(asyncio.run, get(site.url)).result() == 204
    assert (len(proxy.calls), len(site.calls)) == (proxied, not proxied)
