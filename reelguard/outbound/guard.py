"""Which addresses a caller's URL may lead to. Nothing here touches the network."""

from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from reelguard.errors import InvalidError

Address = IPv4Address | IPv6Address
_NAT64 = ip_network("64:ff9b::/96")
_PUBLIC_IPV6 = ip_network("2000::/3")


def permits(address: Address, host: str, allowed: Collection[str]) -> bool:
    """`allowed` holds host names, addresses and networks."""
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    names = [entry.lower().rstrip(".") for entry in allowed]
    if host.lower().rstrip(".") in names or in_networks(address, allowed):
        return True
    routed = address.version == 4 or address in _PUBLIC_IPV6
    return routed and address.is_global and not address.is_multicast


def in_networks(address: Address, entries: Collection[str]) -> bool:
    """Entries that are neither an address nor a network are passed over."""
    for entry in entries:
        with suppress(ValueError):
            if address in ip_network(entry, strict=False):
                return True
    return False


def require_permitted(address: str, host: str, allowed: Collection[str]) -> None:
    if not permits(ip_address(address), host, allowed):
        raise InvalidError(
            "address_refused",
            f"{host} is a private, loopback or link-local address. "
            "The operator can allow it in REELGUARD_ALLOWED_HOSTS.",
        )


def refuse_early(url: str | None, allowed: Collection[str]) -> None:
    """Checks a URL whose host is an address. A name is checked each time that it is looked up."""
    host = urlsplit(url or "").hostname or ""
    with suppress(ValueError):
        require_permitted("127.0.0.1" if host == "localhost" else host, host, allowed)
