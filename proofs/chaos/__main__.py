import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .sabotage import SABOTAGE, sabotaged_copy
from .trial import Trial, report_totals
from .world import World

# A disk small enough to fill. In a namespace of our own, no other process sees the mount.
OWN_NAMESPACE = ["unshare", "--map-root-user", "--mount"]
MOUNT = ["mount", "-t", "tmpfs", "-o", "size=96m", "chaos"]


def main():
    parser = argparse.ArgumentParser(description=sys.modules[__package__].__doc__)
    parser.add_argument("--kills", type=int, default=2000, help="for each seed")
    parser.add_argument("--seed", type=int, nargs="+", default=[1], help="one run for each")
    parser.add_argument(
        "--sabotage",
        nargs="*",
        choices=SABOTAGE,
        metavar="NAME",
        help=f"succeed if the checker notices these, or all of: {', '.join(SABOTAGE)}",
    )
    parser.add_argument("--keep", type=Path, help="copy each home and its witnesses to here")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--small-disk", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return run_inside(options)
    if options.sabotage is not None:
        names, seed = options.sabotage or SABOTAGE, str(options.seed[0])
        return max([run_apart("--seed", seed, "--sabotage", name)[0] for name in names])
    codes, totals = zip(*(run_apart("--seed", str(seed)) for seed in options.seed), strict=True)
    if len(totals) > 1 and all(totals):
        report_totals(totals)
    return max(codes)


def run_apart(*flags):
    """In a process and a home of its own. Returns 0 or 1, and the run's totals if it has any."""
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(home := f"{folder}/home")
        argv = [sys.executable, "-m", __package__, *sys.argv[1:], *flags, "--inside", folder]
        if subprocess.run([*OWN_NAMESPACE, *MOUNT, home], capture_output=True).returncode:
            print("This user may not mount a disk of its own, so none will be filled.", flush=True)
        else:
            argv = [*OWN_NAMESPACE, *argv, "--small-disk"]
        code, totals = subprocess.run(argv).returncode, Path(folder, "totals")
        return int(code != 0), totals.exists() and json.loads(totals.read_text())


def run_inside(options):
    folder, [seed], [broken] = options.inside, options.seed, options.sabotage or [None]
    if options.small_disk:
        subprocess.run([*MOUNT, folder / "home"], check=True)
    guarantee = broken and SABOTAGE[broken].guarantee
    with World(folder, broken and sabotaged_copy(broken, folder / "source")) as world:
        try:
            trial = Trial(world, seed, options.small_disk, options.kills, only=guarantee)
            has_passed = trial.catch(guarantee) if broken else trial.prove()
        finally:
            if options.keep:
                kept, socket = (
                    options.keep / (broken or str(seed)),
                    shutil.ignore_patterns("forker"),
                )
                shutil.copytree(folder, kept, symlinks=True, ignore=socket)
    if broken:
        trial.report_catch(broken, guarantee)
    else:
        trial.report()
        (folder / "totals").write_text(json.dumps(trial.totals()))
    return not has_passed


sys.exit(main())
