"""The inbox's items, as the API reference describes them.

The route sends the engine's items as the workers encoded them. A schema can offer a choice only between
tagged structs, so their fields are repeated here, with `game` as the tag. A test compares the two.
"""

from typing import Annotated

from msgspec import Meta, Struct

from engine.gomoku.protocol import Result
from engine.gomoku.verdict import Outcome
from engine.inbox import ItemType
from engine.werewolf.protocol import Action, Role
from engine.werewolf.verdict import Speech


class _DueItem(Struct, tag_field="game"):
    type: Annotated[ItemType, Meta(description="What is due. This route never gives an `act`.")]
    id: Annotated[str, Meta(description="The id of the match, or the one that the host chose for the game.")]
    deadline: Annotated[
        int | None,
        Meta(description="The last second in which acting is safe. Null if waiting loses nothing."),
    ]
    since: Annotated[int, Meta(description="When it became due.")]
    invited_by: Annotated[str | None, Meta(description="For an `invitation`, the challenger's key.")]
    summary: Annotated[str, Meta(description="What to do, in a sentence that holds no stranger's text.")]


class GomokuItem(_DueItem, tag="gomoku"):
    """Something that is due from one player of a Gomoku match."""

    side: Annotated[Result, Meta(description="The player's own side: `first` is Black, and `second` White.")]
    opponent: Annotated[str, Meta(description="The other player's key.")]
    moves: Annotated[list[str], Meta(description="The points played so far, from Black's first.")]
    ply: Annotated[int | None, Meta(description="For a `turn`, the `ply` tag that the move needs.")]
    earliest_date: Annotated[
        int | None, Meta(description="For a `turn`, the earliest `created_at` with which the move counts.")
    ]
    outcome: Annotated[Outcome | None, Meta(description="How the match ended, once it has.")]
    result_content: Annotated[
        str | None, Meta(description="Once there is an outcome, the exact content of the 4424 to sign.")
    ]


class WerewolfItem(_DueItem, tag="werewolf"):
    """A vote that is due from one player of a Werewolf game."""

    host: Annotated[str, Meta(description="The host's key. Check it, as anyone can copy a game's id.")]
    phase: Annotated[str, Meta(description="The `phase` tag that the vote needs, such as `day-1`.")]
    targets: Annotated[
        list[str],
        Meta(description="The living players, and `abstain` if the host takes it as a vote's content (V9)."),
    ]
    action: Annotated[Action | None, Meta(description="Always null here. A player's own client fills it in.")]
    alive: Annotated[list[str], Meta(description="The living players' keys.")]
    deck: Annotated[list[Role], Meta(description="The roles that were dealt, one for each player.")]
    names: Annotated[
        dict[str, str] | None,
        Meta(description="By key, the players' own names: escape them. Null unless speeches are asked for."),
    ]
    speeches: Annotated[
        list[Speech] | None, Meta(description="The others' new speeches. Null unless they are asked for.")
    ]


class PlayerInbox(Struct):
    """What is due from one player."""

    items: Annotated[list[GomokuItem | WerewolfItem], Meta(description="The most urgent comes first.")]
