import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from . import disasters
from .checker import GUARANTEES, Evidence
from .havoc import Havoc
from .sabotage import SABOTAGE, sabotaged_copy
from .world import World

# A disk small enough to fill. In a namespace of our own, no other process sees the mount.
OWN_NAMESPACE = ["unshare", "--map-root-user", "--mount"]
MOUNT = ["mount", "-t", "tmpfs", "-o", "size=96m", "chaos"]


def main():
    parser = argparse.ArgumentParser(description=sys.modules[__package__].__doc__)
    parser.add_argument("--kills", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sabotage", choices=SABOTAGE, help="succeed if the checker notices this")
    parser.add_argument("--keep", type=Path, help="copy the home and the witness file here")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--small-disk", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return run(options)
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(home := f"{folder}/home")
        again = [sys.executable, "-m", __package__, *sys.argv[1:], "--inside", folder]
        if subprocess.run([*OWN_NAMESPACE, *MOUNT, home], capture_output=True).returncode:
            print("This user may not mount a disk of its own, so none will be filled.", flush=True)
            return subprocess.run(again).returncode
        return subprocess.run([*OWN_NAMESPACE, *again, "--small-disk"]).returncode


def run(options):
    folder, broken = options.inside, options.sabotage
    if options.small_disk:
        subprocess.run([*MOUNT, folder / "home"], check=True)
    with World(folder, broken and sabotaged_copy(broken, folder / "source")) as world:
        havoc = Havoc(world, options.seed, options.small_disk)
        havoc.rage(options.kills)
        havoc.calm_down()
        evidence = Evidence(world, havoc)
        violations = {check.__name__: list(check(evidence)) for check in GUARANTEES}
        if not broken or SABOTAGE[broken].guarantee not in violations:
            aftermath = disasters.Disasters(world, havoc)
            aftermath.strike(rounds=1 + options.kills // 1000)
            havoc.done += aftermath.done
            violations |= {check.__name__: check(aftermath) for check in disasters.GUARANTEES}
    if options.keep:
        shutil.copytree(folder, options.keep, symlinks=True)

    print(f"Seed {options.seed}. {havoc.kills.total()} kills: {_counts(havoc.kills)}.")
    print(f"Also {_counts(havoc.done)}.")
    print(f"Entries: {_counts(Counter(entry['status'] for entry in evidence.entries))}.")
    print(f"{len(evidence.starts)} starts, {len(evidence.undisturbed())} undisturbed, ", end="")
    print(f"{len(evidence.arrived)} lines delivered, ", end="")
    print(f"{len(evidence.dead)} messages dead.")
    for name, found in violations.items():
        print(f"{name}: {len(found)} violations", *found[:3], sep="\n    ")
    return not violations[SABOTAGE[broken].guarantee] if broken else any(violations.values())


def _counts(counter):
    return ", ".join(f"{count} {name}" for name, count in counter.most_common())


sys.exit(main())
