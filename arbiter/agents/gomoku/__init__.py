"""Playing Gomoku: a client, and a house player that uses it. These names are the public API."""

from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.gomocup import GomocupEngine
from arbiter.agents.gomoku.house import HousePlayer
from arbiter.agents.gomoku.sender import Sent
from arbiter.errors import ArbiterError, Refusal
from arbiter.keys import Key
from engine.gomoku.inbox import GomokuItem
from engine.gomoku.verdict import Verdict

__all__ = [
    "ArbiterError",
    "Client",
    "GomocupEngine",
    "GomokuItem",
    "HousePlayer",
    "Key",
    "Refusal",
    "Sent",
    "Verdict",
]
