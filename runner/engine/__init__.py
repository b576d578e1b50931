"""The engine, which takes a run from its cause to its delivery. Read it in this order:

tick.py       once a minute: recover, read the registry, enter what is due, start workers
claim.py      gives each due slot its entry in the ledger; triggers.py does so for events
queue.py      says which queued runs there is room for
worker.py     takes a queued run, under its job's lock
perform.py    admit, collect, judge, verify, release
finish.py     records the outcome, the checkpoint, the messages and the follow-ups together
outbox/       sends the messages

Features attach through hooks.py, and plugins through `runner.plugins.hookspecs`.
"""
