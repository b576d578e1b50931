"""The job's process: it installs the environment if need be, and then becomes the script.

Every run of such a script pays for these imports, so `runner.api` is not among them.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from runner_builtins.executors.dependencies.environment import Environment, InstallError


def run(environment: Environment, failure_file: str, *script_and_args: str) -> None:
    """Prints nothing before the script, since the last line could become its failure's reason."""
    python, venv = str(environment.python), environment.venv
    variables = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}"}
    signal.signal(signal.SIGTERM, _on_stop)
    try:
        if not environment.is_ready:
            environment.install()
    except InstallError as error:
        if not environment.is_met_by_our_python():
            with suppress(OSError):  # A wrapper may have put us where the file is out of reach.
                Path(failure_file).write_text(
                    json.dumps(["install_failed", str(error), None, False])
                )
            sys.exit(f"{error.log}{error}")
        python, variables = sys.executable, {}
    os.execve(python, [python, *script_and_args], {**os.environ, **variables})


def check(environment: Environment) -> None:
    """Prints the status and the message of a line for `doctor`."""
    try:
        environment.install()
    except InstallError as error:
        if environment.is_met_by_our_python():
            print(f"warning it runs on tickrunner's own Python, because {error}")
        else:
            print(f"error {error}")
    else:
        print("ok its dependencies are installed")


def _on_stop(number: int, _: object) -> None:
    print("stopped while its dependencies were being installed", file=sys.stderr, flush=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


if __name__ == "__main__":
    action, described, *rest = sys.argv[1:]
    if action == "run":
        run(Environment(**json.loads(described)), *rest)
    else:
        check(Environment(**json.loads(described)))
