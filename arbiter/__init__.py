"""The edges: command line, supervisor, relays, web and players."""
