"""Scripts for those who run, measure and stress the arbiter."""
