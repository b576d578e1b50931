"""How jobs hand work to each other, and to an agent."""
