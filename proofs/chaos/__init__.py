"""A seeded run of real processes under every failure at once. See docs/performance.md."""
