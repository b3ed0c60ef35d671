"""Programs that take part in games: players, the Werewolf host and the demo."""
