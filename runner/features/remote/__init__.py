"""Runs that other hosts perform. A dispatch plugin gets them there and back.

In the job's home, `handover` packs a run, `exchange` talks to the queues, and `progress` records
what they answer. On the other side, `host` and `guest` perform it.
"""
