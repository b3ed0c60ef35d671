"""How often one relay may be published to."""

SPACING_S = 3.0
"""The protocol's least time between two publishes on one relay."""
