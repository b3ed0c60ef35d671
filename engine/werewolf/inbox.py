"""What a Werewolf game needs from one player.

Who owes a night action, and who has sent one, would give away the roles. So `inbox`, which anybody may
be shown, lists no night action, and has no `changes_at` all night. Only a player's own client
knows enough to call `own_inbox`.

Neither holds strangers' text. `inbox` only counts the others' speeches, in an item that the API keeps from
those who did not ask for it. For a player who wants the conversation, `with_speeches` gives the words.
"""

from collections.abc import Container, Sequence

from msgspec import field
from msgspec.structs import replace

from engine.evidence import DAY_S
from engine.inbox import Inbox, InboxItem, ItemType
from engine.werewolf.protocol import ABSTAIN, ACTIONS, Action, Phase, Role
from engine.werewolf.rules import Table, deck
from engine.werewolf.verdict import Period, Speech, Verdict


class WerewolfItem(InboxItem, frozen=True, kw_only=True):
    """A vote or a night action that is due from one player, or speeches that it has yet to hear."""

    host: str
    phase: str
    targets: list[str]
    """Whom the player may name."""
    action: Action | None = None
    """For an `act`, the role's own."""
    alive: list[str] = field(default_factory=list)
    deck: list[Role] = field(default_factory=list)
    """The roles that were dealt, one for each player."""
    names: dict[str, str] | None = None
    speeches: list[Speech] | None = None
    """What the others have said that the player has not heard. Null unless it was asked for."""


def inbox(verdict: Verdict, pubkey: str, now: int, dispute_wait_s: int = DAY_S) -> Inbox:
    """What the public record shows to be due. Werewolf has no disputes to wait for."""
    vote = _vote_due(verdict, pubkey, now)
    speeches = [speech for speech in latest_speeches(verdict) if speech.player != pubkey]
    if not speeches or not _is_playing(verdict, pubkey):
        return vote
    summary = f"The others have made {len(speeches)} speeches."
    talk = _item(verdict, verdict.timeline[-1], "speech", summary, [])
    return vote._replace(items=(*vote.items, replace(talk, deadline=None, since=speeches[-1].time)))


def latest_speeches(verdict: Verdict) -> list[Speech]:
    """Those of the day under way, or of the one before this night."""
    return next((period.speeches for period in reversed(verdict.timeline) if period.kind == "day"), [])


def _vote_due(verdict: Verdict, pubkey: str, now: int) -> Inbox:
    period = _period_to_play(verdict, pubkey, now)
    if period is None or period.kind == "night" or any(vote.player == pubkey for vote in period.votes):
        return Inbox()
    return _due(verdict, period, vote_targets(verdict), None)


def own_inbox(
    verdict: Verdict, pubkey: str, now: int, *, role: Role | None, wolves: Sequence[str], has_acted: bool
) -> Inbox:
    """The vote, or the night action. `has_acted` says that one of the player's counts tonight."""
    period = _period_to_play(verdict, pubkey, now)
    if period is None or period.kind == "day":
        return _vote_due(verdict, pubkey, now)
    if role is None or role not in ACTIONS or has_acted:
        return Inbox()
    known: dict[str, Role] = dict.fromkeys(wolves, "wolf")
    table, night = Table(known | {pubkey: role}, verdict.alive), Phase(True, period.n)
    targets = [player for player in verdict.alive if table.allows(night, pubkey, ACTIONS[role], player)]
    return _due(verdict, period, targets, ACTIONS[role])


def vote_targets(verdict: Verdict) -> list[str]:
    """An abstention is offered only in V9's form, as strfry refuses the protocol's."""
    return [*verdict.alive, *([ABSTAIN] if verdict.settings and verdict.settings.bare_abstain else [])]


def with_speeches(
    due: WerewolfItem | None, verdict: Verdict, pubkey: str, now: int, heard: Container[str]
) -> WerewolfItem | None:
    """What is due, with the speeches whose ids are not in `heard`. If nothing is, those alone."""
    spoken = (speech for period in verdict.timeline for speech in period.speeches)
    speeches = [speech for speech in spoken if speech.player != pubkey and speech.id not in heard]
    period = _period_to_play(verdict, pubkey, now)
    if due is None and speeches and period:
        targets = vote_targets(verdict) if period.kind == "day" else []
        due = _item(verdict, period, "speech", "There are new speeches.", targets)
        due = replace(due, deadline=None, since=speeches[0].time)
    names = {player: name for player, name in verdict.names.items() if player in verdict.players}
    return due and replace(due, names=names, speeches=speeches)


def _is_playing(verdict: Verdict, pubkey: str) -> bool:
    return verdict.status == "playing" and not verdict.announced_winner and pubkey in verdict.alive


def _period_to_play(verdict: Verdict, pubkey: str, now: int) -> Period | None:
    """The day or night under way, if this player is alive and there is still time (V3)."""
    if not _is_playing(verdict, pubkey) or verdict.deadline is None or now > verdict.deadline:
        return None
    return next((period for period in verdict.timeline if period.phase == verdict.phase), None)


def _due(verdict: Verdict, period: Period, targets: list[str], action: Action | None) -> Inbox:
    assert verdict.deadline is not None, "a phase under way has a deadline"
    summary = f"Choose whom to {action} in {period.phase}." if action else f"Vote in {period.phase}."
    item = _item(verdict, period, "act" if action else "vote", summary, targets)
    return Inbox((replace(item, action=action),), changes_at=verdict.deadline + 1)


def _item(
    verdict: Verdict, period: Period, type_: ItemType, summary: str, targets: list[str]
) -> WerewolfItem:
    return WerewolfItem(
        type=type_,
        game=verdict.game,
        id=verdict.id,
        deadline=verdict.deadline,
        since=period.started_at or verdict.opened_at,
        summary=summary,
        host=verdict.host,
        phase=period.phase,
        targets=targets,
        alive=verdict.alive,
        deck=deck(len(verdict.players)),
    )
