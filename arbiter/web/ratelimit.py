"""A limit on each client's requests: a minute's worth at once, and then an even pace.

For each client we keep one number, the moment at which its allowance will be whole again.
"""

from collections import OrderedDict
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

from aiohttp import web

_WINDOW_S = 60


class RateLimit:
    def __init__(self, per_minute: int, most_clients: int = 20_000) -> None:
        self._most_clients = most_clients
        self._cost_s = _WINDOW_S / per_minute
        self._whole_at: OrderedDict[str, float] = OrderedDict()

    def wait_s(self, client: str, now: float) -> float:
        """Count a request and return 0, or say how long the client must wait."""
        owed_s = min(max(self._whole_at.pop(client, now) - now, 0), _WINDOW_S)  # The clock may step back.
        wait_s = max(round(owed_s + self._cost_s - _WINDOW_S, 3), 0)
        self._whole_at[client] = now + owed_s + (0 if wait_s else self._cost_s)
        if len(self._whole_at) > self._most_clients:
            self._whole_at.popitem(last=False)
        return wait_s


def client_of(request: web.Request, proxy_hops: int) -> str:
    """Each of our proxies appends the address that it saw. What stands before those is the client's say."""
    address = request.remote or ""
    if proxy_hops:
        forwarded = ",".join(request.headers.getall("X-Forwarded-For", ())).split(",")
        address = forwarded[-min(proxy_hops, len(forwarded))].strip()[:64] or address
    return _network(address)


@lru_cache(maxsize=1024)
def _network(address: str) -> str:
    """One IPv6 customer has a whole /64. Some proxies add the port."""
    if address.startswith("["):
        address = address[1:].partition("]")[0]
    try:
        parsed = ip_address(address.partition(":")[0] if address.count(":") == 1 else address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((parsed.packed, 64), strict=False))
    return str(parsed)
