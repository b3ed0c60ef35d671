"""What `arbiter demo` shows: bots that give a real arbiter something to rule on.

script    the order of the show, and what it prints
cast      the Gomoku bots: honest matches, a false result, a timeout and a rewritten move
gomoku    one match between two house players
staged    a match signed for both sides at once
werewolf  two games of Werewolf, one with a host that cheats
"""
