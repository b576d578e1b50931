"""Tools for the built-in agent."""
