"""Werewolf at the terminal: the commands of a host and of a player, and a game as text."""
