"""The public face: the JSON API, the feed and the pages."""
