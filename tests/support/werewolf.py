"""Werewolf games under our host's own moderator, on a pretend clock and with no relay."""

import json
import random

from arbiter.agents.werewolf.dms import sealed_dm
from arbiter.agents.werewolf.moderator import Moderator
from engine import nip04
from engine.evidence import Evidence
from engine.werewolf.judge import judge
from engine.werewolf.messages import Open
from engine.werewolf.protocol import ACTIONS, ANNOUNCEMENT, SIGN_UP, SPEECH, VOTE, game_tags
from tests.support.matches import START, key


class Game:
    """Stands at the start of night-1 once it is made. Players are named by their public keys."""

    def __init__(self, size=6, seed=0, start=START, mine=False, **settings):
        self.id, self.now, self.sent = f"game-{seed}", int(start), []
        self.choices = []
        """(date, player, phase, target) for each vote and action."""
        self.host = key(f"host {seed}")
        self.keys = {each.pubkey: each for each in (key(f"player {seed} {n}") for n in range(size))}
        self.moderator = Moderator.fresh(self.host, self.id, [], random.Random(seed))
        self.dm_key = self.moderator.dm_signer
        self.moderator.open(Open(max=size, signup_deadline=self.now + 600, **settings), self.now, 20 * mine)
        for n, player in enumerate(self.keys):
            self.publish(player, SIGN_UP, json.dumps({"name": f"Player {n}"}))
        self.close()

    @property
    def table(self):
        return self.moderator.state.table

    @property
    def phase(self):
        return self.moderator.record().running[0]

    @property
    def deadline(self):
        return self.moderator.record().running[1].deadline

    @property
    def events(self):
        return self.moderator.state.signed + self.sent

    def who(self, role):
        """The living players with this role."""
        return sorted(player for player in self.table.alive if self.table.roles[player] == role)

    def _date(self, at):
        if at is None:
            at = self.now = self.now + 1
        return at

    def publish(self, player, kind, content="", tags=(), at=None):
        self.sent.append(self.keys[player].sign(kind, [*game_tags(self.id), *tags], content, self._date(at)))
        return self.sent[-1]

    def say(self, player, text):
        return self.publish(player, SPEECH, text, [["phase", str(self.phase)]])

    def vote(self, player, target, at=None, phase=None):
        at, phase = self._date(at), phase or str(self.phase)
        self.choices.append((at, player, phase, target))
        return self.publish(player, VOTE, tags=[["phase", phase], ["p", target]], at=at)

    def act(self, player, target, at=None, **changes):
        action = ACTIONS.get(self.table.roles[player], "kill")
        wish = {"game": self.id, "phase": str(self.phase), "action": action, "target": target} | changes
        at = self._date(at)
        self.choices.append((at, player, wish["phase"], target))
        self.sent.append(sealed_dm(self.keys[player], self.dm_key.pubkey, self.id, json.dumps(wish), at))
        return self.sent[-1]

    def close(self):
        """Let the host go on, until the next phase has begun or the game is over."""
        while True:
            self.now = max(self.now, self.moderator.due_at(self.sent)) + 1
            assert self.moderator.advance(self.sent, self.now, self.now)
            self.moderator.state.delivered = len(self.moderator.state.signed)
            if self.moderator.is_over or self.moderator.record().running:
                return self

    def night(self):
        """The wolves kill a villager, the seer checks a wolf, and the doctor protects itself."""
        for player in self.table.owing(self.phase):
            targets = {"wolf": self.who("villager"), "seer": self.who("wolf"), "doctor": [player]}
            self.act(player, targets[self.table.roles[player]][0])
        return self.close()

    def day(self, target=None):
        """Everyone votes for the target, by default a wolf."""
        target = target or self.who("wolf")[0]
        for player in self.table.alive:
            self.vote(player, target)
        return self.close()

    def finish(self):
        while not self.moderator.is_over:
            self.night() if self.phase.is_night else self.day()
        return self

    def announced(self, type_, phase=None):
        return next(
            event
            for event in self.events
            if event.kind == ANNOUNCEMENT
            if (content := json.loads(event.content))["type"] == type_ and content.get("phase") == phase
        )

    def told(self, player, type_="role"):
        """The host's first DM of this type to a player, and what it says."""
        shared = nip04.conversation_key(self.dm_key.secret, player)
        dms = (e for e in self.events if e.pubkey == self.dm_key.pubkey and e.tag("p") == player)
        opened = ((dm, json.loads(nip04.decrypt(shared, dm.content))) for dm in dms)
        return next(pair for pair in opened if pair[1]["type"] == type_)

    def variant(self, event, at=None, drop=(), **changes):
        """An announcement signed again with other fields."""
        content = {k: v for k, v in (json.loads(event.content) | changes).items() if k not in drop}
        return self.host.sign(ANNOUNCEMENT, event.tags, json.dumps(content), at or event.created_at)

    def verdict(self, without=(), plus=(), seen=None, **settings):
        events = [event for event in self.events if event not in without] + list(plus)
        return judge(self.host.pubkey, self.id, Evidence(events, self.now + 86_400, seen or {}, **settings))

    def verdict_if(self, type_, phase=None, /, **changes):
        """The verdict, had the host announced something else."""
        event = self.announced(type_, phase)
        return self.verdict([event], [self.variant(event, **changes)])


def random_game(seed, fickle=True):
    """A whole game with missed, illegal, late and, if `fickle`, changed votes and actions."""
    chance = random.Random(seed)
    game = Game(5 + seed % 5, seed)
    while not game.moderator.is_over:
        phase, deadline, everyone = game.phase, game.deadline, list(game.keys)
        send = game.act if phase.is_night else game.vote
        for player in everyone:
            targets = (
                everyone if phase.is_night else [*game.table.alive[:3], "abstain", chance.choice(everyone)]
            )
            luck = chance.random()
            if luck < 0.06:
                continue
            if luck < 0.09:
                send(player, chance.choice(targets), at=deadline + chance.choice([-100, 0, 1, 100, 300]))
            elif luck < 0.12:
                send(player, chance.choice(targets), phase="day-77")
            else:
                send(player, chance.choice(game.table.alive if phase.is_night and luck > 0.2 else targets))
            if fickle and chance.random() < 0.15:
                send(player, chance.choice(targets))
        game.close()
    return game


def codes(verdict):
    return {problem.code for problem in verdict.problems}
