"""Finished games' verdicts, with nothing signed. Players are named by single letters."""

from engine.gomoku import verdict as gomoku
from engine.werewolf import verdict as werewolf


def pubkey(letter):
    return letter.encode().hex() * 32


def match(n, black, white, result="first", at=None, plies=9, moves=None, **changes):
    return gomoku.Verdict(
        id=f"{n:032x}" * 2,
        status="ended",
        first=pubkey(black),
        second=pubkey(white),
        opened_at=0,
        moves=[f"a{row + 1}" for row in range(plies)],
        ended_at=n if at is None else at,
        outcome=gomoku.Outcome(result, "five", plies, moves or str(n)),
        **{"invited": pubkey(white), **changes},
    )


def table(n, wolves, others, winner="wolves", host="H", at=None, removed="", **changes):
    roles = {pubkey(player): "wolf" if player in wolves else "villager" for player in [*wolves, *others]}
    return werewolf.Verdict(
        **{"status": "verified", "ok": True, "listed": True, **changes},
        id=f"game-{n}",
        host=pubkey(host),
        winner=winner,
        opened_at=0,
        ended_at=n if at is None else at,
        settings=werewolf.Settings(5, 9, None, 1800, 2, False, ""),
        players=list(roles),
        roles=roles,
        removed=[pubkey(player) for player in removed],
    )
