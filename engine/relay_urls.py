"""When two URLs name one relay."""


def without_last_slash(url: str) -> str:
    """`wss://host/nostr/` is dialled with its slash, but is the same relay as `wss://host/nostr`.

    The store keeps a relay's state under this spelling, which is the only one that release 1.0 knew.
    """
    address, mark, query = url.partition("?")
    return address.rstrip("/") + mark + query
