"""Training the trackers' networks."""
