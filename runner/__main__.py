"""The `runner` command. A scheduler's plain `tick` is served here, without the CLI's imports."""

import os
import sys
import time

from runner import idle, locate


def main() -> None:
    words = sys.argv[1:]
    named_home = None
    if "--home" in words[:-1]:
        at = words.index("--home")
        named_home = words[at + 1]
        del words[at : at + 2]

    if words in (["tick"], ["tick", "--wait"]):
        root = locate.find_home(named_home)
        on_terminal = os.isatty(1)
        if idle.pass_tick(root, time.time()):
            if on_terminal:
                print("Nothing is due.")
            return
        if not on_terminal:
            import gc

            gc.disable()  # Imports leave next to no garbage, and a worker turns it on again.
            from runner.engine.tick import quiet_tick

            code = quiet_tick(root, wait="--wait" in words)
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)  # Freeing each object would copy every page that a worker shares.

    from runner.cli import run_cli

    run_cli()


if __name__ == "__main__":
    main()
