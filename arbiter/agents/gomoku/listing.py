"""Lists of matches.

Anyone can send a player any number of invitations. So the matches that the player has acted in are found
from the player's own events and listed first, and invitations get only the room that is left.
"""

from arbiter.agents.gomoku.fetching import (
    MAX_BYTES,
    MAX_PAGES,
    Judge,
    find_challenges,
    judge_each,
    matches_named,
    newest_first,
)
from arbiter.relay.pool import RelayPool, describe_failures
from engine.events import Filter
from engine.gomoku.protocol import ACCEPT
from engine.gomoku.verdict import Verdict

MAX_LISTED = 1000
_IDS_A_FILTER = 500


class MatchList(list[Verdict]):
    """Verdicts, newest first."""

    cut_short: str | None = None
    """Why there may be more matches than these."""


async def list_matches(
    relays: RelayPool, judge: Judge, player: str | None, status: str | None, limit: int
) -> MatchList:
    listed, reasons = MatchList(), []
    searched: set[str] = set()

    async def search(filters: list[Filter], what: str) -> None:
        challenges, failures = await find_challenges(relays, filters)
        match_ids = [event.id for event in challenges if event.id not in searched]
        searched.update(match_ids)
        if failures:
            reasons.append(describe_failures(failures))
        if len(match_ids) > MAX_LISTED:
            reasons.append(f"only the newest {MAX_LISTED:,} {what} were searched")
        async for verdict in judge_each(relays, match_ids[:MAX_LISTED], judge):
            if status in (None, verdict.status) and player in (None, verdict.invited, *verdict.players):
                if len(listed) == limit:
                    reasons.append(f"there are more {what} than the limit of {limit} allows")
                    return
                listed.append(verdict)

    if player is None:
        await search([{}], "matches")
    else:
        accepted = await relays.read([{"kinds": [ACCEPT], "authors": [player]}], MAX_PAGES, MAX_BYTES)
        if accepted.failures:
            reasons.append(describe_failures(accepted.failures))
        ids = matches_named(newest_first(accepted.events))
        by_id = [{"ids": ids[start : start + _IDS_A_FILTER]} for start in range(0, len(ids), _IDS_A_FILTER)]
        await search([{"authors": [player]}, *by_id], "matches")
        if status in (None, "open"):  # An invitation that the player has not accepted is still open.
            await search([{"#p": [player]}], "invitations")
    listed.sort(key=lambda verdict: (-verdict.opened_at, verdict.id))
    listed.cut_short = "; ".join(dict.fromkeys(reasons)) or None
    return listed
