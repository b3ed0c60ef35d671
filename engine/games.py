"""The games that the arbiter knows, and what the pipeline asks of all of them together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine import profiles
from engine.events import Event
from engine.game import Filing, Game, TopicType
from engine.gomoku import pipeline as gomoku
from engine.werewolf import pipeline as werewolf

_ALL: list[Game] = [gomoku, werewolf]

GAMES = {game.NAME: game for game in _ALL}
STAGES = [[kind for game in _ALL for kind in game.STAGES[stage]] for stage in range(3)]
BROADCAST_KINDS = [kind for stage in STAGES for kind in stage]
ALERT_KINDS = [kind for game in _ALL for kind in game.ALERT_KINDS]
TOPIC_TYPES = profiles.TOPIC_TYPES | {
    name: type_ for game in _ALL for name, type_ in game.TOPIC_TYPES.items()
}

_FILERS = [profiles.filings, *(game.filings for game in _ALL)]


def filings(event: Event) -> list[Filing]:
    return [filing for filer in _FILERS for filing in filer(event)]


def is_game_key(topic: str) -> bool:
    return topic.partition("/")[0] in GAMES


def split_key(key: str) -> tuple[Game, str]:
    """A game's rules and id, from its key."""
    name, _, game_id = key.partition("/")
    return GAMES[name], game_id


def topic_type(topic: str) -> TopicType:
    return TOPIC_TYPES[topic.partition("/")[0]]


def group_by_game(events: Iterable[Event]) -> Iterator[tuple[str, list[Event]]]:
    """Each game that these events open, by key, with the events that it reads."""
    topics: defaultdict[str, list[Event]] = defaultdict(list)
    keys: dict[str, None] = {}
    for event in events:
        for filing in filings(event):
            topics[filing.topic].append(event)
            if filing.opens:
                keys[filing.topic] = None
    for key in keys:
        game, game_id = split_key(key)
        further = game.further_topics(game_id, topics[key])
        yield key, topics[key] + [event for topic in further for event in topics.get(topic, ())]
