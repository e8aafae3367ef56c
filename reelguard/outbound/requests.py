"""One HTTP request to a caller's URL, made only to an address that the guard has passed."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from ipaddress import ip_address
from urllib.request import getproxies, proxy_bypass

import httpx

from reelguard.outbound.guard import in_networks, require_permitted

CONNECT_SECONDS = 10
# Whatever a request to a wrong or broken address can raise.
NETWORK_ERRORS = (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError)


@cache
def _ssl_context() -> ssl.SSLContext:
    """The system's certificates, or those in SSL_CERT_FILE."""
    return ssl.create_default_context()


@asynccontextmanager
async def send(
    method: str,
    url: httpx.URL,
    allowed: Collection[str],
    idle_seconds: float,
    headers: Mapping[str, str],
    content: bytes | None = None,
) -> AsyncIterator[httpx.Response]:
    """Redirects are not followed, and the body is not read."""
    host = url.raw_host.decode()
    proxy = None if proxy_bypass(url.netloc.decode()) else _proxy(url.scheme)
    addresses = await _look_up(host, required=not proxy)
    for address in addresses:
        require_permitted(address, host, allowed)
    direct = [entry.strip() for entry in getproxies().get("no", "").split(",")]
    if addresses and all(in_networks(ip_address(address), direct) for address in addresses):
        proxy = None
    # Connect to the address that was checked: a second look-up could give another.
    targets = [url] if proxy else [url.copy_with(host=address) for address in addresses]
    timeout = httpx.Timeout(idle_seconds, connect=min(CONNECT_SECONDS, idle_seconds))
    client = httpx.AsyncClient(verify=_ssl_context(), proxy=proxy, timeout=timeout, trust_env=False)
    async with client, AsyncExitStack() as stack:
        for target in targets:
            request = client.stream(
                method,
                target,
                headers={"Host": url.netloc.decode(), "User-Agent": "Reelguard", **headers},
                content=content,
                extensions={} if proxy else {"sni_hostname": host},
            )
            try:
                response = await stack.enter_async_context(request)
                break
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if target is targets[-1]:
                    raise
        yield response


def describe_failure(error: Exception) -> str:
    """Describes the error without its message, which may quote a URL's secret query."""
    if isinstance(error, socket.gaierror):
        return "its name can't be looked up"
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return "it took too long"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted (SSL_CERT_FILE names the trusted ones)"
    return f"the connection failed ({type(error).__name__})"


def _proxy(scheme: str) -> str | None:
    """The proxy's URL. As with curl, a proxy given with no scheme is an HTTP one."""
    proxy = getproxies().get(scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def _look_up(host: str, required: bool) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        # Behind a proxy, this machine may know no outside names.
        if required:
            raise
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
