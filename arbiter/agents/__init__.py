"""Programs that take part in games: the players, and the Werewolf host. They need no Redis."""
