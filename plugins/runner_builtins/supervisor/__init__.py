"""A supervisor that verifies and routes. `plugin` registers it; the rest loads on use."""
