"""The game types that the arbiter knows, and what the pipeline asks of all of them together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine import profiles
from engine.events import Event
from engine.game import Filing, GameType, TopicType
from engine.gomoku import pipeline as gomoku
from engine.werewolf import pipeline as werewolf

GAMES: dict[str, GameType] = {}
STAGES: tuple[list[int], list[int], list[int]] = ([], [], [])
BROADCAST_KINDS: list[int] = []
ALERT_KINDS: list[int] = []
TOPIC_TYPES = dict(profiles.TOPIC_TYPES)


def register(game_type: GameType) -> None:
    """From now on its games are watched, judged and rated."""
    GAMES[game_type.NAME] = game_type
    for stage, kinds in zip(STAGES, game_type.STAGES, strict=True):
        stage += kinds
        BROADCAST_KINDS.extend(kinds)
    ALERT_KINDS.extend(game_type.ALERT_KINDS)
    TOPIC_TYPES.update(game_type.TOPIC_TYPES)


register(gomoku)
register(werewolf)


def filings(event: Event) -> list[Filing]:
    found = profiles.filings(event)
    for game_type in GAMES.values():
        found += game_type.filings(event)
    return found


def is_game_ref(topic: str) -> bool:
    return topic.partition("/")[0] in GAMES


def split_ref(game_ref: str) -> tuple[GameType, str]:
    """A game's type and id."""
    name, _, game_id = game_ref.partition("/")
    return GAMES[name], game_id


def topic_type(topic: str) -> TopicType:
    return TOPIC_TYPES[topic.partition("/")[0]]


def topic_name(topic: str) -> str:
    """The topic, less its prefix."""
    return topic.partition("/")[2]


def group_by_game(events: Iterable[Event]) -> Iterator[tuple[str, list[Event]]]:
    """Each game that these events open, by `game_ref`, with the events that it reads."""
    topics: defaultdict[str, list[Event]] = defaultdict(list)
    game_refs: dict[str, None] = {}
    for event in events:
        for filing in filings(event):
            topics[filing.topic].append(event)
            if filing.opens:
                game_refs[filing.topic] = None
    for game_ref in game_refs:
        game_type, game_id = split_ref(game_ref)
        further = game_type.further_topics(game_id, topics[game_ref])
        yield game_ref, topics[game_ref] + [event for topic in further for event in topics.get(topic, ())]
