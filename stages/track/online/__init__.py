"""SORT's descendants: trackers that never see the future."""
