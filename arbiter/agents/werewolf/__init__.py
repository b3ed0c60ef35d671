"""Hosting and playing Werewolf. Nothing here needs Redis or a running arbiter."""
