"""Runs that start from outside: by `runner trigger`, a file or a webhook."""
