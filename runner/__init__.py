"""tickrunner's core. Only `runner.api` and `runner.testing` are public."""

__version__ = "0.1.0"
