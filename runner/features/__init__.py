"""Capabilities that need the ledger, one folder each. Deleting a folder removes that capability.

Features do not import each other. Each layer looks for one module in every folder:

fields.py     job fields and settings that `Job` and `Settings` have (`runner.registry.hooks`)
plugin.py     other fields and the public hooks, as in any plugin (`runner.plugins.hookspecs`)
hooks.py      the engine's private hooks (`runner.engine.hooks`)
views.py      lines for `status`, `why`, `validate` and `doctor` (`runner.views.hooks`)
operations.py what a person can ask for from a chat (`runner.engine.operations`)
commands.py   commands, and the `SECTION` of the help that lists them

A feature's SQL is in its `store.py`.
"""
