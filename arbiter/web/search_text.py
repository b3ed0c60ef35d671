"""Reading what somebody pasted into the search box: the ids in it, or what is wrong with it.

Ids come inside links, log lines and quotes, and broken over lines. So we look for them anywhere in the
text, first as it stands and then with its white space taken out.
"""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from engine.games import GAMES

_MOST_IDS = 5
_BECH32 = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
_WRAPPING = " \"'`“”‘’«»<>()[]{},;.…@#"  # noqa: RUF001
_BREAKS = re.compile(r"[\s\\\u00ad\u200b-\u200f\u2060\ufeff]+")
_ID = r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])|(?:npub|nprofile|note|nevent)1[0-9a-z]+"
_HOSTED_GAME = re.compile(rf"({'|'.join(GAMES)})/({_ID})/([a-z0-9-]+)")
_SHORT_NPUB = re.compile(rf"npub1([{_BECH32}]{{4,}})(?:(?:…|\.\.\.|:)([{_BECH32}]*))?")
_SHORT_HEX = re.compile(r"(?:(?:gomoku)?match-?|event|[a-z]+/)?([0-9a-f]{6,63})(?:\.json|\.sgf)?")
_SECRET_KEY = re.compile(r"nsec1|ncryptsec1")
_BARE_HEX = re.compile(r"(?<![0-9a-f/])[0-9a-f]{24}")
_SEED_PHRASE = re.compile(r"([a-z]{3,8}\s+){11}[a-z]{3}")


class WholeId(NamedTuple):
    hex: str
    is_pubkey: bool
    """Plain hex may be either a key or an event's id."""


class ShortNpub(NamedTuple):
    start: str
    end: str

    @property
    def hex_digits(self) -> str:
        """The first digits of the key. Each letter of an npub holds 5 bits."""
        bits = "".join(f"{_BECH32.index(letter):05b}" for letter in self.start)[:256]
        return "".join(f"{int(bits[at : at + 4], 2):x}" for at in range(0, len(bits) - 3, 4))

    def fits(self, pubkey: str) -> bool:
        whole = nip19.npub(pubkey)
        return whole.startswith(f"npub1{self.start}") and whole.endswith(self.end)


class SearchText:
    def __init__(self, typed: str) -> None:
        self.typed = typed.strip()
        self._spaced = unquote(self.typed).lower()
        self._joined = _BREAKS.sub("", self._spaced)
        self.words = self.typed.strip(_WRAPPING) or self.typed
        """To try as a name, or as an id that a host chose."""

    @property
    def is_secret_key(self) -> bool:
        return bool(_SECRET_KEY.search(self._joined))

    @property
    def may_be_secret(self) -> bool:
        """In hex a secret key looks like any id, and most of one is as bad as all. Only a path tells."""
        return self.is_secret_key or bool(_BARE_HEX.search(self._joined) or _SEED_PHRASE.search(self._spaced))

    def hosted_games(self) -> list[str]:
        """Each `<game type>/<host>/<id>`, as a `game_ref`."""
        game_refs = []
        for game_type, host, game_id in self._find_all(_HOSTED_GAME):
            with suppress(ArbiterError):
                game_refs.append(f"{game_type}/{nip19.to_hex(host)}/{game_id}")
        return game_refs

    def whole_ids(self) -> list[WholeId]:
        """A host's key is left out of a link to its game, as the host is not what was asked for."""
        hosts = {game_ref.split("/")[1] for game_ref in self.hosted_games()}
        ids = []
        for word in self._find_all(re.compile(_ID)):
            with suppress(ArbiterError):
                ids.append(WholeId(nip19.to_hex(word), word.startswith(("npub", "nprofile"))))
        return [each for each in ids if each.hex not in hosts]

    def short_npub(self) -> ShortNpub | None:
        found = _SHORT_NPUB.search(self._spaced)
        return ShortNpub(found[1], found[2] or "") if found else None

    def short_hex(self) -> str | None:
        found = _SHORT_HEX.fullmatch(self._joined.strip(_WRAPPING))
        return found[1] if found else None

    def why_nothing_was_found(self) -> str:
        digits = re.fullmatch(r"(?=.*[0-9a-f]{20})[0-9a-z]{40,}", self._joined.strip(_WRAPPING))
        encoded = re.search(r"\b(npub|nprofile|note|nevent|naddr)1[0-9a-z]*(…|\.\.\.)?", self._spaced)
        if self.is_secret_key:
            return "That is a secret key. Keep it private, and give the npub instead."
        if self.whole_ids() or self.hosted_games():
            return (
                "This arbiter shows no game, event or player with this id. It may be on a relay that is not "
                "watched. A Werewolf DM is found only after the roles are revealed."
            )
        if encoded and encoded[1] == "naddr":
            return "An naddr names an article or a list. Give an npub, a note or an nevent."
        if encoded and encoded[2]:
            return f"Nothing here fits this shortened {encoded[1]}. Try the whole one."
        if encoded:
            return f"This is not a valid {encoded[1]}. Check that it was copied whole and unchanged."
        if digits and len(digits[0]) != 64:
            return f"An id has 64 hex digits, and this has {len(digits[0])} characters."
        if digits:
            return "An id has only the digits 0 to 9 and the letters a to f, and this has other letters."
        if "://" in self._joined:
            return "This link holds no whole id or npub."
        if self.short_hex():
            return "No id or key that these pages show starts with these digits. Try the whole id."
        return "No player's name holds this text, and no Werewolf game has it as its id."

    def _find_all(self, pattern: re.Pattern[str]) -> list[Any]:
        return list(dict.fromkeys(pattern.findall(self._spaced) + pattern.findall(self._joined)))[:_MOST_IDS]
