"""The `runner` command. A scheduler's plain `tick` is served here, without the CLI's imports."""

import os
import sys
import time

from runner import idle, locate


def main() -> None:
    words = sys.argv[1:]
    named_home, is_quiet_tick = None, False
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
        is_quiet_tick = not on_terminal

    import gc

    gc.set_threshold(200_000)  # Imports and registries make many objects, and hardly any garbage.
    if is_quiet_tick:
        from runner.base import quick_exit
        from runner.engine.tick import quiet_tick

        quick_exit.after(lambda: quiet_tick(root, wait="--wait" in words))

    from runner.cli import run_cli

    try:
        run_cli()
    finally:
        gc.freeze()  # Spares the search for garbage at the exit.


if __name__ == "__main__":
    main()
