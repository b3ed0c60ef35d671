"""Long runs that try to make the arbiter rule wrongly, twice or never."""
