"""The home's `.env`, and keeping secrets out of everything that we store or send."""

from runner.secrets.detector import (
    MASK,
    VARIABLE,
    credentials_in,
    has_secret,
    hide_credentials,
    looks_secret,
    without_secrets,
)
from runner.secrets.env import Secrets
from runner.secrets.redactor import Redactor, fields_without_secrets

__all__ = [
    "MASK",
    "VARIABLE",
    "Redactor",
    "Secrets",
    "credentials_in",
    "fields_without_secrets",
    "has_secret",
    "hide_credentials",
    "looks_secret",
    "without_secrets",
]
