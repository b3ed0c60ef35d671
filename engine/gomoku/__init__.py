"""Gomoku. Start reading at `judge`."""
