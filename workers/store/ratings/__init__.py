"""What the ladders and the feed keep in Redis."""
