"""Running the service: its settings, its processes and their supervisor."""
