"""What a request can ask for: one Werewolf game, or a list of them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from arbiter.web.context import HttpError, hex_in_path
from arbiter.web.list_pages import ONLY_STATUS, ListPage, PlayerQuery, verdict_page
from arbiter.web.parameters import bad_parameter
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import is_game_id
from engine.werewolf.verdict import Status
from workers.store import Store, verdicts


class OneWerewolfGame(Struct):
    host: Annotated[str, Meta(description="The host's key: hex or npub.")]
    id: Annotated[str, Meta(description="The game id that the host chose.")]

    @property
    def game_ref(self) -> str:
        if not is_game_id(self.id):
            raise bad_parameter("id", self.id, "give a game id, of lower-case letters, digits and hyphens")
        return werewolf_ref(hex_in_path(self.host), self.id)

    def find(self, store: Store) -> verdicts.Stored:
        stored = verdicts.get(store, self.game_ref)
        if stored is None:
            raise HttpError(404, "no game by this host with this id has reached this arbiter")
        return stored


class WerewolfQuery(PlayerQuery, kw_only=True):
    status: Annotated[Literal["", Status], ONLY_STATUS] = ""

    def page(self, store: Store) -> ListPage[verdicts.Stored]:
        if self.player:  # A player's games are not listed by status.
            name = f"werewolf/player/{self.pubkey}"
            return verdict_page(store, name, self, lambda stored: self.status in ("", stored.status))
        return verdict_page(store, f"werewolf/status/{self.status}" if self.status else "werewolf", self)
