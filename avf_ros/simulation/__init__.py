"""A seeded, simulated survey and dive."""
