"""iKUN (Du et al. 2024) as a referrer."""
