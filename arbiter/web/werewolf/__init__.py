"""Werewolf's routes, pages and templates."""
