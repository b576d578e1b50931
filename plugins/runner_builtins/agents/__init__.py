"""Agents. Ticks import the modules that register them; the rest load in the agent's process."""
