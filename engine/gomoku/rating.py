"""What is rated in Gomoku, and how."""

from engine.gomoku.verdict import Verdict

VERDICT = Verdict
