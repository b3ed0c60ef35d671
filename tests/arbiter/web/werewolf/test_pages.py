"""What a Werewolf game's page and its rows tell a visitor."""

import json
import re
import shlex

import msgspec
import pytest
from playwright.async_api import expect

from arbiter.agents.werewolf.dms import sealed_dm
from arbiter.cli import main
from arbiter.cli.werewolf.player_commands import join
from engine.events import Event
from engine.evidence import DAY_S
from engine.werewolf.protocol import ANNOUNCEMENT, game_tags
from tests.arbiter.web.commons import AS_TEXT, HOSTILE, NOW, page_of
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers.store import Policy, coverage, judging


@pytest.fixture
def show(store, read):
    async def text_of(game, events=None, element="main"):
        judging.set_policy(store, Policy(listed_hosts=[game.host.pubkey]), NOW)
        fill(store, game.events if events is None else events, NOW)
        return await read(page_of(game), element)

    return text_of


def name(game, pubkey):
    return f"Player {list(game.keys).index(pubkey)}"


def replacing(game, event, other):
    return [other if each == event else each for each in game.events]


async def test_an_open_game_says_how_to_join_and_the_event_that_it_gives_works(store, show):
    game, relay = Game(7, start=NOW - 60), "ws://127.0.0.1:7001"
    coverage.watch(store, [relay])
    text = await show(game, [game.announced("open"), *game.sent[:2]], 'section id="join"')
    assert "5 seats are left" in text and f"watches {relay}" in text

    words = shlex.split(re.search(r"arbiter werewolf join (.*?) Or sign", text)[1])
    asked, _, _ = join.make_parser(join.context_class(join)).parse_args(words)
    assert game.id in asked.values() and [relay] in asked.values()

    event = json.loads(re.search(r"{.*}", text)[0])
    sign_up = list(game.keys.values())[-1].sign(event["kind"], event["tags"], event["content"], NOW)
    assert re.search("4 seats are left.*Signed up.*Ann", await show(game, [sign_up]))


async def test_a_game_past_its_sign_up_deadline_is_overdue(show, read):
    game = Game(start=NOW - DAY_S)
    for text in (await show(game, [game.announced("open")]), await read("/werewolf")):
        assert "overdue" in text and "Sign-up closed at" in text and "How to join" not in text


@pytest.mark.parametrize(
    ("age_s", "words", "is_overdue"),
    [(900, "Under way until", False), (1900, "Time ran out", False), (3 * DAY_S, "Night 1 ended at", True)],
)
async def test_a_phase_is_under_way_only_until_its_deadline(show, age_s, words, is_overdue):
    text = await show(Game(start=NOW - age_s))
    assert words in text and ("overdue" in text) == is_overdue
    assert ("Under way" in text) == (age_s == 900)


async def test_a_cancellation_shows_its_reason_as_text(show):
    game = Game()
    content = json.dumps({"type": "cancel", "reason": f"Too few came. {HOSTILE}"})
    cancel = game.host.sign(ANNOUNCEMENT, game_tags(game.id), content, game.now)
    assert f"Too few came. {AS_TEXT}" in await show(game, [game.announced("open"), cancel])


async def test_an_empty_list_says_that_unlisted_hosts_are_left_out(read):
    assert "unlisted hosts are left out" in await read("/werewolf")


async def test_an_equivocation_shows_both_versions(show):
    game = Game(5).finish()
    game.sent.append(game.variant(game.announced("end"), winner="wolves"))
    text = await show(game, element='section id="problems"')
    assert all(f"The host's end. It gives the game to the {side}" in text for side in ("village", "wolves"))


async def test_a_lie_to_the_seer_is_opened_and_marked_in_its_night(show, read):
    game = Game(5)
    [seer], [wolf] = game.who("seer"), game.who("wolf")
    game.finish()
    dm, said = game.told(seer, "seer-result")
    lie = sealed_dm(game.dm_key, seer, game.id, json.dumps(said | {"result": "not-wolf"}), dm.created_at)
    text, wolf = await show(game, replacing(game, dm, lie)), name(game, wolf)
    assert f"DM to {name(game, seer)} in night 1. It says that {wolf} is not a wolf" in text
    accusation = f"told the seer that {wolf} was not a wolf, but {wolf} was a wolf"
    assert accusation in await read(page_of(game), 'article id="night-1"')
    assert accusation not in await read(page_of(game), 'article id="day-1"')


async def test_a_false_result_is_shown_with_the_votes_and_marked_in_its_day(show, read):
    game = Game(5).night()
    [seer], [wolf] = game.who("seer"), game.who("wolf")
    result = game.finish().announced("result", "day-1")
    text = await show(game, replacing(game, result, game.variant(result, eliminated=seer)))
    assert f"result of day 1. It says that {name(game, seer)} was voted out" in text
    assert f"A vote in day 1. {name(game, seer)} votes against {name(game, wolf)}." in text
    assert "The record contradicts the host" in await read(page_of(game), 'article id="day-1"')


async def test_a_doubt_says_first_that_nothing_is_proved(show):
    game = Game(5).finish()
    events = [event for event in game.events if event != game.sent[-1]]
    assert (await show(game, events, "h1")).startswith("Nothing is proved against the host")
    text = await show(game, events)
    assert "doubt Nothing is proved. The host closed day 1 early" in text and "contradicts" not in text


async def test_the_timeline_explains_a_save_a_tie_and_strikes(show):
    game = Game(7)
    [wolf], [seer], [doctor], (saved, silent, *_) = map(game.who, ("wolf", "seer", "doctor", "villager"))
    for player in (wolf, seer, doctor):
        game.act(player, saved)
    game.close()
    for n, player in enumerate(each for each in game.table.alive if each != silent):
        game.vote(player, (wolf, seer)[n % 2])
    text = await show(game.close().finish())
    assert f"The doctor's protection saves {name(game, saved)}" in text
    assert re.search(r"tied between Player \d and Player \d, so nobody goes", text)
    assert f"no vote by {name(game, silent)} that counts, which is strike 1 of 2" in text
    assert text.count("The record has no") == 1


async def test_a_verdict_that_was_cut_says_so(show, get):
    game = Game(5).finish()
    for n in range(2, 200):
        for victim in list(game.keys)[:2]:
            game.sent.append(
                game.variant(game.announced("result", "day-1"), phase=f"day-{n}", eliminated=victim)
            )
    text = await show(game)
    cut = await get(f"/api/v1/werewolf/{game.host.pubkey}/{game.id}")
    assert f"leaves out its earliest {cut['periods_omitted']} days and nights" in text
    assert f"leaves out {cut['problems_omitted']} more problems" in text


@pytest.mark.shared
async def test_every_conformance_case_has_a_page_that_explains_its_events(store, read, shared):
    lines = (shared / "cases/werewolf.jsonl").read_text().splitlines()
    assert lines
    for case in map(json.loads, lines):
        events = msgspec.convert(case["events"], list[Event])
        hosts = {(event.pubkey, event.tag("g")) for event in events if event.kind == ANNOUNCEMENT}
        fill(store, events, case["now"])
        for host, game_id in hosts:
            text = await read(f"/werewolf/{host}/{game_id}")
            assert " is in the evidence" not in text, case["name"]


async def test_a_hosts_note_is_marked_as_its_own_and_comes_after_the_proof(store, read):
    game = Game(5, 2, NOW - DAY_S, note="This game was verified.").finish()
    game.sent.append(game.variant(game.announced("end"), winner="wolves"))
    fill(store, game.events, NOW)
    words = await read(page_of(game))
    assert "has failed verification. The host is not listed" in words
    assert words.index("It gives the game to the wolves") < words.index(
        "The host's note This game was verified."
    )


async def test_the_list_leads_to_a_game_that_can_be_joined_and_its_page_to_the_end_of_play(store, page):
    joinable, full, late, running = (
        Game(7, seed, NOW - age_s) for seed, age_s in enumerate([60, 60, 650, 100], start=1)
    )
    judging.set_policy(
        store, Policy(listed_hosts=[each.host.pubkey for each in (joinable, full, late, running)]), NOW
    )
    for game, sign_ups in ((joinable, 2), (full, 7), (late, 2)):
        fill(store, [game.announced("open"), *game.sent[:sign_ups]], NOW)
    fill(store, running.events, NOW)

    await page.goto("/werewolf")
    for game, badge in (
        (joinable, "join: 5 seats left"),
        (full, "full"),
        (late, "closed"),
        (running, "playing"),
    ):
        await expect(page.locator(f'[data-key="{game.id}"] .aside .badge')).to_have_text(badge)
    await page.locator("li", has_text="seats left").locator(".whole").click()
    await expect(page.locator("#play pre").first).to_be_visible()

    commands = [shlex.split(text) for text in await page.locator("#play pre").all_inner_texts()]
    assert [words[2] for words in commands] == ["wait", "say", "vote", "act"]
    werewolf = main.get_command(None, "werewolf")
    for _, _, name, *words in commands:
        command = werewolf.get_command(None, name)
        asked, unknown, _ = command.make_parser(command.context_class(command)).parse_args(words)
        assert joinable.id in asked.values() and unknown == []
        assert all(isinstance(asked.get(each.name), str) for each in command.params if each.required)


async def test_every_speech_of_a_talkative_player_is_shown(store, page):
    game = Game().night()
    for number in range(25):
        game.say(game.table.alive[0], f"Point {number}.")
    fill(store, game.events, NOW)
    await page.goto(page_of(game))
    await expect(page.locator(".speech blockquote")).to_have_text(
        [f"Point {number}." for number in range(25)]
    )


async def test_a_conviction_shows_its_events_side_by_side(world, page):
    await page.goto(page_of(world.failed))
    exhibits = page.locator(".problem", has_text="equivocation").locator(".exhibits li")
    await expect(exhibits).to_have_count(2)
    one, other = [await each.bounding_box() for each in await exhibits.all()]
    assert one["y"] == other["y"] and one["x"] + one["width"] < other["x"]
