import json

from engine.gomoku.protocol import CHALLENGE
from tests.arbiter.mcp.calling import ME, named, staged, tools_on
from tests.support.matches import key


async def test_a_match_is_found_by_the_start_of_its_id_and_a_player_by_name(relay):
    ann, bob = named(relay, key("ann"), "Zo\u00eb"), named(relay, key("bob"), "Bob")
    match = staged(relay, black=ann, accepted=False)
    async with tools_on(relay.url) as call:
        text, fields = await call("gomoku_accept", match=match.id[:6].upper())
        assert fields["match"] == match.id and "Black is <untrusted>Zo\u00eb</untrusted>" in text
        assert ann.pubkey[:8] not in text + json.dumps(fields)
        for typed in ("ZOE\u0308", fields["black"], ann.pubkey[:6]):
            assert [each["id"] for each in (await call("gomoku_list", player=typed))[1]["matches"]] == [
                match.id
            ]
        await call("gomoku_challenge", invite="bob")
    assert relay.of_kind(CHALLENGE)[-1].tag("p") == bob.pubkey, "one who has never played"


async def test_each_label_leads_back_to_its_own_player(relay):
    players = [named(relay, key(number), name) for number, name in enumerate(["Ann", "ann", "you", "me"])]
    matches = [staged(relay, black=player, accepted=False) for player in (*players, ME)]
    async with tools_on(relay.url) as call:
        listed = (await call("gomoku_list"))[1]["matches"]
        assert len(listed) == len(matches)
        for match in listed:
            assert (await call("gomoku_list", player=match["black"]))[1]["matches"] == [match]


async def test_what_fits_none_or_several_is_refused(relay):
    twins = [named(relay, key(number), "Ann") for number in range(2)]
    staged(relay, black=twins[0], white=twins[1])
    by_prefix, number = {}, 0
    while all(len(same) == 1 for same in by_prefix.values()):
        challenge = key(2).sign(CHALLENGE, [["n", str(number := number + 1)]], '{"game":"gomoku"}', 1000)
        by_prefix.setdefault(challenge.id[:4], []).append(challenge)
    relay.add(*by_prefix[challenge.id[:4]])
    async with tools_on(relay.url) as call:
        for tool, arguments, why in [
            ("gomoku_challenge", {"invite": "Ann"}, "ambiguous"),
            ("gomoku_challenge", {"invite": "Nobody"}, "no-such-player"),
            ("gomoku_challenge", {"invite": " "}, "no-such-player"),
            ("gomoku_accept", {"match": challenge.id[:4]}, "ambiguous"),
            ("gomoku_accept", {"match": "0" * 20}, "no-such-match"),
            ("gomoku_accept", {"match": ""}, "no-such-match"),
        ]:
            assert (await call(tool, **arguments, fails=True))[1]["why"] == why
        text, _ = await call("gomoku_list")
    assert all(f"{twin.pubkey[:12]} <untrusted>Ann" in text for twin in twins) and not relay.published
