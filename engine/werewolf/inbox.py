"""What a Werewolf game needs from one player.

Who owes a night action, and who has sent one, would give away the roles. So `inbox`, which anybody may
be shown, is the same for every player all night: empty, with no `changes_at`. Only a player's own client
knows enough to call `own_inbox`.
"""

from collections.abc import Sequence

from engine.evidence import DAY_S
from engine.inbox import Inbox, InboxItem
from engine.werewolf.protocol import ABSTAIN, ACTIONS, Action, Phase, Role
from engine.werewolf.rules import Table
from engine.werewolf.verdict import Period, Verdict


class WerewolfItem(InboxItem, frozen=True, kw_only=True):
    """A vote or a night action that is due from one player."""

    host: str
    phase: str
    targets: list[str]
    """Whom the player may name."""
    action: Action | None = None
    """For an `act`, the role's own."""


def inbox(verdict: Verdict, pubkey: str, now: int, dispute_wait_s: int = DAY_S) -> Inbox:
    """What the public record shows to be due. Werewolf has no disputes to wait for."""
    period = _period_to_play(verdict, pubkey, now)
    if period is None or period.kind == "night" or any(vote.player == pubkey for vote in period.votes):
        return Inbox()
    return _due(verdict, period, [*verdict.alive, ABSTAIN], None)


def own_inbox(
    verdict: Verdict, pubkey: str, now: int, *, role: Role | None, wolves: Sequence[str], has_acted: bool
) -> Inbox:
    """The same, and the night action. `has_acted` says that one of the player's counts tonight."""
    period = _period_to_play(verdict, pubkey, now)
    if period is None or period.kind == "day":
        return inbox(verdict, pubkey, now)
    if role is None or role not in ACTIONS or has_acted:
        return Inbox()
    known: dict[str, Role] = dict.fromkeys(wolves, "wolf")
    table, night = Table(known | {pubkey: role}, verdict.alive), Phase(True, period.n)
    targets = [player for player in verdict.alive if table.allows(night, pubkey, ACTIONS[role], player)]
    return _due(verdict, period, targets, ACTIONS[role])


def _period_to_play(verdict: Verdict, pubkey: str, now: int) -> Period | None:
    """The day or night under way, if this player is alive and there is still time (V3)."""
    if verdict.status != "playing" or verdict.announced_winner or pubkey not in verdict.alive:
        return None
    if verdict.deadline is None or now > verdict.deadline:
        return None
    return next((period for period in verdict.timeline if period.phase == verdict.phase), None)


def _due(verdict: Verdict, period: Period, targets: list[str], action: Action | None) -> Inbox:
    assert verdict.deadline is not None, "a phase under way has a deadline"
    item = WerewolfItem(
        type="act" if action else "vote",
        game=verdict.game,
        id=verdict.id,
        deadline=verdict.deadline,
        since=period.started_at or verdict.opened_at,
        summary=f"Choose whom to {action} in {period.phase}." if action else f"Vote in {period.phase}.",
        host=verdict.host,
        phase=period.phase,
        targets=targets,
        action=action,
    )
    return Inbox((item,), changes_at=verdict.deadline + 1)
