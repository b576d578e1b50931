"""Moving an agent job's work into a script, with proof and a way back. See docs/graduating.md.

evidence.py    which jobs could graduate, judging by `cases.py`, their recorded runs
fetching.py    the first step: a collect step in the place of the model's tool calls
writing.py     a model writes a script
proof.py       a script is checked against the recorded runs, and by `memorising.py`
stages.py      shadow, promotion and revoking
answering.py   the script's part in a real run
dialogue.py    what the command's steps ask and print
"""
