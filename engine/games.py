"""The game types that the arbiter knows, and what the pipeline asks of all of them together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine import profiles
from engine.events import DELETION, Event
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
    deletions: dict[tuple[str, str], Event] = {}
    for event in events:
        if event.kind == DELETION:  # It names events, and no game (E5).
            for event_id in event.tag_values("e"):
                other = deletions.get((event.pubkey, event_id), event)
                deletions[event.pubkey, event_id] = min(other, event, key=lambda each: each.created_at)
        for filing in filings(event):
            topics[filing.topic].append(event)
            if filing.opens:
                game_refs[filing.topic] = None
    for game_ref in game_refs:
        game_type, game_id = split_ref(game_ref)
        further = game_type.further_topics(game_id, topics[game_ref])
        found = topics[game_ref] + [event for topic in further for event in topics.get(topic, ())]
        deleting = filter(None, (deletions.get((event.pubkey, event.id)) for event in found))
        yield game_ref, found + list({event.id: event for event in deleting}.values())
