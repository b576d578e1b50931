"""A job's environment. Nothing is inherited, so it is the same from cron and from a shell."""

import os
import sys
from datetime import datetime

from runner.base.home import Home, account
from runner.base.times import UNNAMED_HOST_ZONE
from runner.model.job import Job
from runner.model.settings import Settings
from runner.process.scratch import Scratch

_MACOS = sys.platform == "darwin"
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def job_environment(
    home: Home, settings: Settings, job: Job, slot: datetime, scratch: Scratch
) -> dict[str, str]:
    user = account()
    default_path = [
        f"{user.pw_dir}/.local/bin",
        *(["/opt/homebrew/bin"] if _MACOS else []),
        _SYSTEM_PATH,
        os.path.join(sys.prefix, "bin"),  # Where `runner` itself is.
    ]
    return {
        "HOME": user.pw_dir,
        "USER": user.pw_name,
        "LOGNAME": user.pw_name,
        "SHELL": "/bin/sh",
        "PATH": settings.path or ":".join(default_path),
        "LANG": "en_US.UTF-8" if _MACOS else "C.UTF-8",
        **({} if job.timezone == UNNAMED_HOST_ZONE else {"TZ": job.timezone}),
        "PYTHONUNBUFFERED": "1",  # So that a killed script has shown what it printed.
        **job.env,
        "RUNNER_JOB": job.name,
        "RUNNER_RUN_ID": str(scratch.run_id),
        "RUNNER_SLOT": slot.isoformat(),
        "RUNNER_HOME": str(home.root),
        "RUNNER_STATE_DIR": str(home.state),
        "RUNNER_OUTPUT_DIR": str(scratch.output),
        "RUNNER_CONTEXT": str(scratch.context),
        "RUNNER_CHECKPOINT": str(scratch.checkpoint),
    }
