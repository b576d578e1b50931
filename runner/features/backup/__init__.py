"""Backups, restores, repairs and copies of a home. `gap` is what they have in common."""
