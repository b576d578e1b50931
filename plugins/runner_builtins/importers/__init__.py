"""Readers of other schedulers' jobs. `formats` registers them; the rest load on use."""
