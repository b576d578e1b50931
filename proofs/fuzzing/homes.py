"""A home with a ledger, for the parsers that act on what they read. No worker is started."""

import json

from runner.base.home import Home
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh


def home_with(folder, jobs, env="", **settings):
    folder.mkdir()
    registry = {"settings": {"timezone": "UTC", **settings}, "jobs": jobs}
    (folder / "registry.json").write_text(json.dumps(registry))
    (folder / ".env").write_text(env)
    (folder / ".env").chmod(0o600)
    with Runtime(Home(folder)) as runtime:
        refresh(runtime)
    return runtime.home
