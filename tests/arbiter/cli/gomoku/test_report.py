from arbiter.cli.gomoku.report import listing, report
from arbiter.nostr.nip19 import npub
from tests.engine.gomoku.helpers import live
from tests.support.matches import BLACK_WINS, Match, key


def test_the_board_marks_the_winning_line_and_the_last_move():
    match = Match(BLACK_WINS)
    text = report(match.verdict())
    assert "    a  b  c  d  e  f  g  h  i  j  k  l  m  n  o\n15  . " in text
    assert " 8  .  .  .  .  .  .  . [X][X][X][X](X) .  .  .\n" in text
    assert "\n 1  O  . " in text
    assert all(part in text for part in (match.id, npub(match.white.pubkey), match.verdict().summary))


def test_ignored_events_are_capped_with_the_players_own_first():
    match = Match(["h8"])
    for number in range(30):
        match.move(2, "a1", key(number))
    own = match.move(2, "h8")
    lines = report(match.verdict()).partition("Ignored events:\n")[2].splitlines()
    assert lines[0] == f"  {own.id}  occupied: h8 already has a stone (White)"
    assert (len(lines), lines[-1]) == (21, "  and 11 more, which --json lists")


def test_it_says_what_events_alone_would_give():
    match = Match(BLACK_WINS)
    seen = live(match) | {match.move(8, "l8", at=match.time - 15).id: match.time + 1}
    assert "dates alone" not in report(match.verdict())
    assert "No outcome (the match is playing)" in report(match.verdict(seen=seen))


def test_an_invitation_cannot_write_to_the_terminal():
    verdict = Match(accepted=False, invite="\x1b[2J\ud83d").verdict()
    assert (report(verdict).replace("\n", "") + listing(verdict)).isprintable()
