"""The pages that people read: rendered here, with no build step and nothing loaded from other hosts."""
