"""A player's inbox: what is due from that player, in games of any type.

Each game type has an `inbox` module, whose function of that name goes from one verdict, a pubkey and the
time to an `Inbox`. `merge` puts several together. The API, the `wait` commands and the Python iterators
all serve these, so they cannot disagree about what is due.

An inbox changes when an event arrives, and also with the clock: if the opponent's deadline is 1000, the
inbox is empty and its `changes_at` is 1001, from when it holds a `claim-timeout`.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

ItemType = Literal["turn", "vote", "act", "claim-timeout", "sign-result", "dispute", "speech", "invitation"]
ITEM_TYPES: tuple[ItemType, ...] = get_args(ItemType)
"""Among the items that have no deadline, this is the order of urgency."""
MAX_INVITATIONS = 20


class InboxItem(Struct, frozen=True, kw_only=True):
    """Something that is due from one player. Each game type adds what is needed to act on it."""

    type: ItemType
    game: str
    """The game type."""
    id: str
    deadline: int | None = None
    """The last second in which acting is safe. Null if waiting loses nothing."""
    since: int
    """When it became due."""
    invited_by: str | None = None
    summary: str
    """What to do, in a sentence that holds no stranger's text."""


class Inbox(NamedTuple):
    items: tuple[InboxItem, ...] = ()
    changes_at: int | None = None
    """When the items next change although no event arrives."""


def merge(inboxes: Iterable[Inbox], max_invitations: int = MAX_INVITATIONS) -> Inbox:
    """One inbox, with the most urgent item first. Invitations come last, and are capped."""
    inboxes = list(inboxes)
    items = [item for inbox in inboxes for item in inbox.items]
    owed = sorted((item for item in items if item.type != "invitation"), key=_urgency)
    invitations = _in_fair_order(item for item in items if item.type == "invitation")
    moments = [inbox.changes_at for inbox in inboxes if inbox.changes_at is not None]
    return Inbox((*owed, *invitations[:max_invitations]), min(moments, default=None))


def _urgency(item: InboxItem) -> tuple[bool, int, int, int, str]:
    return item.deadline is None, item.deadline or 0, ITEM_TYPES.index(item.type), item.since, item.id


def _in_fair_order(invitations: Iterable[InboxItem]) -> list[InboxItem]:
    """Each sender's newest, then each one's second, and so on: one key cannot crowd out the others."""
    counts: Counter[str | None] = Counter()
    ranked = []
    for item in sorted(invitations, key=lambda item: (-item.since, item.id)):
        counts[item.invited_by] += 1
        ranked.append((counts[item.invited_by], item))
    ranked.sort(key=lambda pair: pair[0])
    return [item for _, item in ranked]
