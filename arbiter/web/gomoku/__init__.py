"""Gomoku's routes, pages and templates."""
