"""What a request can ask for: one match, or a list of them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from arbiter.web.context import HttpError
from arbiter.web.list_pages import ONLY_STATUS, ListPage, PlayerQuery, verdict_page
from arbiter.web.lookup import topics_of
from arbiter.web.parameters import as_hex
from engine.gomoku.pipeline import match_ref
from engine.gomoku.verdict import Status
from workers.store import Store, verdicts


class OneMatch(Struct):
    id: Annotated[str, Meta(description="The match id or the id of any event in it: hex, note or nevent.")]

    def find(self, store: Store) -> tuple[str, verdicts.Stored]:
        """The match's `game_ref` and verdict."""
        event_id = as_hex("id", self.id)
        stored = verdicts.get(store, match_ref(event_id))
        if stored:
            return match_ref(event_id), stored
        for topic in topics_of(store, event_id):
            stored = verdicts.get(store, topic) if topic.startswith("gomoku/") else None
            if stored:
                return topic, stored
        raise HttpError(404, "no match with this id, or with an event of this id, has reached this arbiter")


class MatchFilter(PlayerQuery, kw_only=True):
    status: Annotated[Literal["", Status], ONLY_STATUS] = ""

    def list_name(self, whole_list: str) -> str:
        """The part of `matches` or `disputes` that the filters choose."""
        player = f"/player/{self.pubkey}" if self.player else ""
        status = f"/status/{self.status}" if self.status else ""
        return whole_list + player + status


class MatchQuery(MatchFilter, kw_only=True):
    accepted: Annotated[bool, Meta(description="Leave out the challenges that nobody has accepted.")] = False

    def page(self, store: Store) -> ListPage[verdicts.Stored]:
        if not self.accepted:
            return verdict_page(store, self.list_name("matches"), self)
        name = self.list_name("matches") if self.player or self.status else "matches/accepted"
        return verdict_page(store, name, self, lambda stored: stored.status != "open")
