"""Hosting and playing Werewolf, with no Redis or running arbiter. These names are the public API."""

from arbiter.agents.werewolf.client import Client
from arbiter.agents.werewolf.view import PlayerView
from arbiter.errors import ArbiterError, Refusal
from arbiter.keys import Key
from engine.werewolf.inbox import WerewolfItem
from engine.werewolf.verdict import Verdict

__all__ = ["ArbiterError", "Client", "Key", "PlayerView", "Refusal", "Verdict", "WerewolfItem"]
