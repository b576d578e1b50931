"""Runs `python -P -m runner...` by forking a parent that has already made the imports.

A new interpreter spends most of a short command on imports. A forked one is still a process of its
own, with its own arguments, environment, folder, descriptors and exit code.

    plugin.py    the fixture, and starting and stopping the parents
    home.py      the ScratchHome that the tests use
    resident.py  the process that runs most commands, with no fork
    routing.py   which parent runs a command
    parent.py    the process that forks on request
    preload.py   what a parent imports
    models.py    how the parent of agents prepares the model libraries
    child.py     how a forked process comes to behave like a new interpreter
    client.py    asking a parent for a process

A forked process has every module loaded and is not a child of its caller. A test that is about
imports, signals or the process tree therefore takes the mark `cold`, which gives it new
interpreters. `pytest --cold` runs every test that way.
"""
