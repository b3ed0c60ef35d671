"""The jobs that RQ runs. They carry only each `game_ref`, so running one twice or late does no harm."""

import logging
from collections.abc import Callable

from engine import games, jsontext
from engine.admission import CROWDED_OUT, UNKNOWN_LOSS
from workers.store import Store, Unreachable, archive, inboxes, judging, limits, search_index
from workers.store.judging import JudgedGame
from workers.store.recount import text_bytes

log = logging.getLogger(__name__)


def judge_game(store: Store, game_ref: str, now: float) -> None:
    loaded = archive.load(store, game_ref, now, follow=True)
    if loaded is None:
        return
    game_type, game_id = games.split_ref(game_ref)
    verdict = game_type.verdict(game_id, loaded.evidence)
    outline = None
    if verdict:
        losses = loaded.losses
        if any(not kept.issuperset(game_type.outline(verdict).members) for kept in loaded.crowded_members):
            losses = losses | {CROWDED_OUT: UNKNOWN_LOSS}
        verdict = game_type.for_store(verdict, losses)
        outline = game_type.outline(verdict)
    changes_at = [loaded.evidence.next_change(), outline.judge_at if outline else None]
    places = outline.inbox_places if outline else []
    entries = inboxes.entries(game_type, verdict, places, int(now), loaded.evidence.dispute_wait_s)
    text = sum(held.size + held.body_size for held in loaded.held)
    judged = JudgedGame(
        game=game_ref,
        version=loaded.version,
        now=now,
        judge_at=min(filter(None, changes_at), default=None),
        verdict=jsontext.dumps(verdict),
        outline=outline,
        further_topics=loaded.further_topics,
        events=len(loaded.held),
        bytes_of_events=text_bytes(text) + len(loaded.held) * (limits.EVENT_BYTES + limits.FILING_BYTES),
        inbox_entries=list(entries),
        dispute_wait_s=loaded.evidence.dispute_wait_s,
        search_terms=search_index.terms_of(outline) if outline else [],
    )
    judging.write_verdict(store, judged)


def judge_games(store: Store, game_refs: list[str], clock: Callable[[], float]) -> None:
    """Judge each game. One that fails is tried again later, and holds up no other."""
    for game_ref in game_refs:
        if not judging.begin(store, game_ref, clock()):
            continue
        try:
            judge_game(store, game_ref, clock())
        except Unreachable:
            raise
        except Exception as error:  # An exception is never a verdict: our bug must not look like cheating.
            log.exception("judging failed", extra={"game": game_ref})
            judging.note_failure(store, game_ref, type(error).__name__)
