"""Usage: deploy-on-push.py CHECKOUT BRANCH. Pulls the branch, and runs the checkout's deploy.sh.

Nothing from the webhook reaches a command, so a sender can only ask for what the branch has.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


def is_push_to(branch: str) -> bool:
    """GitHub also sends pings, and pushes to other branches. A run by hand has no data."""
    event = os.environ.get("RUNNER_EVENT")
    data = json.loads(Path(event).read_bytes())["data"] if event else None
    if not isinstance(data, dict):
        return data is None
    return data.get("ref") == f"refs/heads/{branch}" and not data.get("deleted")


def deploy(checkout: str, branch: str) -> None:
    for argv in (["git", "pull", "--ff-only", "origin", branch], ["sh", "deploy.sh"]):
        if code := subprocess.run(argv, cwd=checkout, stdout=sys.stderr).returncode:
            sys.exit(code)
    subprocess.run(["git", "log", "-1", "--format=Deployed %h: %s"], cwd=checkout, check=True)


if __name__ == "__main__":
    checkout, branch = sys.argv[1:]
    if not Path(checkout, ".git").exists():
        sys.exit(f"{checkout} is not a git checkout; clone your repository there")
    if is_push_to(branch):
        deploy(checkout, branch)
