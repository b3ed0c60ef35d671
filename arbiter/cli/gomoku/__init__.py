"""Gomoku at the terminal: its commands, and a verdict as text."""
