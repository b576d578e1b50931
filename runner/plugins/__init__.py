"""The machinery behind `runner.api`: what plugins offer, and how they are found."""
