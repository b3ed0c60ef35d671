"""What is rated in Werewolf, and how."""

from engine.werewolf.verdict import Verdict

VERDICT = Verdict
