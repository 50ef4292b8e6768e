"""The trained referrer that is a product of attributes of geometry, motion and looks."""
