"""What only a running arbiter knows of a dispute: its own rulings, and what the next one waits for."""

from typing import Annotated

from msgspec import Struct, field

from arbiter.web.context import RequestContext
from engine import jsontext
from engine.gomoku.pipeline import match_ref
from engine.gomoku.verdict import Verdict
from engine.jsontext import means
from workers import health
from workers.store import outbox, verdicts


class RelayAnswer(Struct):
    """What one relay did with our ruling."""

    url: Annotated[str, means("The relay's address.")]
    state: Annotated[
        outbox.DeliveryState,
        means("`pending` while the arbiter is still trying, and `dropped` if it has stopped trying."),
    ]
    message: Annotated[str, means("What the relay said, which is its own text: escape it.")]


class OurRuling(Struct):
    """A ruling that this arbiter signed."""

    id: Annotated[str, means("The ruling's event id.")]
    time: Annotated[int, means("Its `created_at`.")]
    relays: Annotated[list[RelayAnswer], means("The relays to which it was sent.")]


class DisputeReport(Verdict, kw_only=True):
    """A match's verdict, with this arbiter's part in it."""

    url: Annotated[str, means("The match's page.")] = ""
    our_rulings: Annotated[list[OurRuling], means("The rulings that this arbiter signed for the match.")] = (
        field(default_factory=list)
    )
    no_ruling_because: Annotated[
        str | None,
        means(
            "Why no ruling is coming. Null if one is due, will be or has settled the match, or a dispute is "
            "kept."
        ),
    ] = None
    dispute_kept_because: Annotated[
        str | None,
        means(
            "For a dispute of a match that has no outcome yet, what must happen before it can be ruled on."
        ),
    ] = None


def verdict_json(context: RequestContext, stored: verdicts.Stored) -> str:
    """A stored verdict, with `waiting_for` filled in. Only a disputed one needs to be parsed for that."""
    if stored.status != "disputed":
        return stored.json
    verdict = jsontext.loads(stored.json)
    rules_at = verdict["ruling_due"] and (verdict.get("ruling_deferred_until") or verdict["ruling_due"])
    waiting_for = _waiting_for(context, stored, rules_at)
    return jsontext.dumps({**verdict, "waiting_for": waiting_for}) if waiting_for else stored.json


def report(context: RequestContext, stored: verdicts.Stored) -> DisputeReport:
    found = jsontext.loads_as(stored.json, DisputeReport)
    game_ref = match_ref(found.id)
    found.url = context.game_url(game_ref)
    found.waiting_for = _waiting_for(context, stored, found.rules_at)
    found.no_ruling_because = _no_ruling_because(found, stored)
    found.dispute_kept_because = _dispute_kept_because(found)
    if (found.ruling_due is not None or found.dispute_kept_because) and context.store.meta("dry_run"):
        found.no_ruling_because = "This arbiter is on a dry run, and publishes nothing."
        found.dispute_kept_because = None
    found.our_rulings = [
        ruling for signed in outbox.signed(context.store, game_ref) for ruling in _as_sent(signed)
    ]
    return found


def _as_sent(signed: outbox.Signed) -> list[OurRuling]:
    """A relay that demands work gets a copy with an id of its own."""
    rulings = {event.id: OurRuling(event.id, event.created_at, []) for event in signed.events}
    for url, delivery in signed.relays.items():
        rulings[signed.sent_to(url).id].relays.append(RelayAnswer(url, delivery.state, delivery.message))
    return [ruling for ruling in rulings.values() if ruling.relays or not signed.copies]


def _waiting_for(context: RequestContext, stored: verdicts.Stored, due: int | None) -> str | None:
    if due is None or due > context.clock():
        return None
    if stored.is_withheld:
        return f"nothing: {stored.waiting_for}"
    if stored.waiting_for:
        return stored.waiting_for
    if health.is_running(context.queues, "publisher"):
        return "a publishing slot: the ruling is queued"
    return "a publisher: none is running"


def _no_ruling_because(verdict: Verdict, stored: verdicts.Stored) -> str | None:
    if verdict.waiting_for and stored.is_withheld:
        return f"This arbiter will not rule: {stored.waiting_for}."
    if verdict.contested:
        return "The match is contested: its players may have been shown different games (W6)."
    if verdict.ruling or verdict.ruling_due is not None or _dispute_kept_because(verdict):
        return None
    if verdict.replaced_ruling:
        return "A ruling was made, but both players signed the same result, and that replaced it (G11)."
    if verdict.settled_by == "agreement":
        return "Both players signed the same result, which is final (G11)."
    if verdict.settled_by == "timeout":
        return "The timeout claim is valid, and stands unless a player disputes it (G7)."
    if not (verdict.claimed or verdict.dispute):
        return "Neither player has disputed the match (G12)."
    if verdict.status == "open":
        return "Nobody has accepted the challenge, so there is no match to rule on (G2)."
    if verdict.failed_claims:
        return verdict.failed_claims[-1].detail
    return "Neither player has disputed the result (G12)."


def _dispute_kept_because(verdict: Verdict) -> str | None:
    """A dispute that is raised before the match has an outcome is ruled on once it has one (G12)."""
    if verdict.dispute is None or verdict.contested:
        return None
    return {
        "playing": "The match is not over. It will be ruled on after its end, unless both agree (G12).",
        "overdue": "The match is not over: a win on time needs a claim dated after the deadline (G7).",
        "incomplete": "A move is missing from the record. It must turn up first, as we never guess (G8).",
    }.get(verdict.status)
