"""All that fits weights, or simulates data for it."""
