"""The reviews that have been asked for. One goes with its game, and is made again if the game changes."""

import zlib

from sqlalchemy import bindparam, delete, select

from engine import jsontext
from engine.gomoku.pipeline import match_ref
from engine.gomoku.review.findings import Finding, Review, findings
from engine.gomoku.verdict import Verdict
from workers.store.schema import games, key_of, reviews, topics
from workers.store.store import Store

_GAME = select(games.c.number).join(topics).where(topics.c.key == bindparam("key"))
_IS_CURRENT = (reviews.c.game == _GAME.scalar_subquery()) & (reviews.c.subject == bindparam("subject"))
_FINDINGS = select(reviews.c.findings).where(_IS_CURRENT)
_JSON = select(reviews.c.json).where(_IS_CURRENT)


def findings_of(store: Store, match: Verdict) -> list[Finding] | None:
    """What a page shows, which is quick to load as it has no proofs."""
    text = store.value(_FINDINGS, **_keys(match))
    return None if text is None else jsontext.loads_as(text, list[Finding])


def json_of(store: Store, match: Verdict) -> str | None:
    packed = store.value(_JSON, **_keys(match))
    return None if packed is None else zlib.decompress(packed).decode()


def pack(match: Verdict, review: Review) -> dict[str, str | bytes]:
    """For `put`. This is the slow part, and needs no store."""
    return {
        "findings": jsontext.dumps(findings(review, match.moves)),
        "json": zlib.compress(jsontext.dumps(review).encode()),  # Proofs repeat themselves.
    }


def put(store: Store, match: Verdict, packed: dict[str, str | bytes]) -> None:
    keys = _keys(match)
    with store.writing():
        game = store.value(_GAME, key=keys["key"])
        if game is not None:
            store.put(reviews, [{"game": game, "subject": keys["subject"], **packed}])


def forget_all(store: Store) -> None:
    store.write(delete(reviews))


def _keys(match: Verdict) -> dict[str, bytes]:
    result = match.outcome.result if match.outcome else ""
    return {"key": key_of(match_ref(match.id)), "subject": key_of(" ".join([result, *match.moves]))}
