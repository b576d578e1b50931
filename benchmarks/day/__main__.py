"""A typical day of tickrunner and of resident schedulers. docs/performance.md has the method."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median

from jobs import EXTRA_RUNS_A_DAY, KINDS, cpu_of_a_day, extra_runs, typical_minutes
from trial import CONTENDERS

COLUMNS = ["tickrunner", "hermes", "openclaw", "yacron", "cron"]
# Only loopback, mounts of its own, and nothing left running when the trial ends.
ISOLATED = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"]
START_UP_LIMIT = 900


def obstacle(name, venvs):
    needs = CONTENDERS[name].needs
    if missing := [Path(path).name for path in needs if not (venvs / path).exists()]:
        return f"{missing[0]} is not installed"
    if os.geteuid():
        return "needs root, for cron and the namespaces"
    return None


def start(name, venvs, home, length):
    """Returns once the contender has only the rest of its last minute to sit out."""
    print(f"{time.strftime('%X')} {name}, in {home}", file=sys.stderr)
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    limit = ["timeout", "--foreground", "--signal=KILL", str(START_UP_LIMIT + 60 * length)]
    program = [sys.executable, Path(__file__).with_name("trial.py")]
    argv = [*limit, *ISOLATED, *program, name, venvs, home, str(length)]
    trial = subprocess.Popen(argv, stdout=subprocess.PIPE, text=True)
    return trial, trial.stdout.readline()


def finish(trial, first_line):
    with trial:
        printed = (first_line + trial.stdout.read()).strip()
    return json.loads(printed or '{"error": "the trial ended without a result"}')


def in_mib(amount):
    return f"{amount:,.{0 if amount >= 10 else 1}f} MiB"


def column(result, minutes):
    if "error" in result:
        return {"Runs checked": f"not run: {' '.join(result['error'].split())[:200]}"}
    measured = result["minutes"]
    quiet = [each for at, each in zip(minutes, measured, strict=True) if not extra_runs([at])]
    busiest = max(measured, key=lambda each: each["due"])
    if faults := [fault for each in measured for fault in each["faults"]]:
        return {"Runs checked": f"wrong: {', '.join(faults)}"}
    delays = [delay for each in measured for delay in each["delays"]]
    quiet_delays = [delay for each in quiet for delay in each["delays"]]
    day = cpu_of_a_day(minutes, [each["cpu"] for each in measured])
    return {
        "CPU, a day (scaled)": f"{float(f'{day:.2g}'):,.0f} s",
        "CPU, a quiet minute": f"{mean(each['cpu'] for each in quiet):.2f} s",
        f"CPU, a minute with {busiest['due']} due": f"{busiest['cpu']:.2f} s",
        "CPU, start-up (not in the day)": f"{result['start_up']:.1f} s",
        "Memory between runs": in_mib(median(each["resident"] for each in measured)),
        "Memory, peak": in_mib(max(each["peak"] for each in measured)),
        "Delay in a quiet minute, median": f"{median(quiet_delays):.2f} s",
        "Delay, median": f"{median(delays):.2f} s",
        "Delay, worst": f"{max(delays):.2f} s",
        "Runs checked": f"all {sum(each['due'] for each in measured)}",
    }


def print_table(columns, minutes):
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in max(columns.values(), key=len):
        print(f"| {row} | {' | '.join(each.get(row, '') for each in columns.values())} |")
    mixes = [
        " : ".join(f"{runs[kind]:,.0f}" for kind in KINDS)
        for runs in (extra_runs(minutes), EXTRA_RUNS_A_DAY)
    ]
    print(f"\n{len(minutes)} minutes each. Beyond the every-minute jobs, {' : '.join(KINDS)} runs")
    print(f"were {mixes[0]}, and a day has {mixes[1]}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venvs", type=Path, help="holds bench/ and agents/, from `make bench`")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(COLUMNS)}; by default all")
    parser.add_argument("--minutes", type=int, default=2, help="to measure of each; at least 2")
    options = parser.parse_intermixed_args()
    names, venvs = options.names or COLUMNS, options.venvs.absolute()
    if options.minutes < 2 or not set(names) <= set(COLUMNS):
        parser.error(f"give at least 2 minutes, and names among {', '.join(COLUMNS)}")
    results, trials = {}, {}
    for name in (name for name in CONTENDERS if name in names):
        if reason := obstacle(name, venvs):
            results[name] = {"error": reason}
        else:
            # Not in /tmp, which may be memory. The home is kept, for its logs.
            trials[name] = start(name, venvs, venvs / "bench/day" / name, options.minutes)
    results |= {name: finish(*trial) for name, trial in trials.items()}
    minutes = typical_minutes(options.minutes)
    columns = {name: column(results[name], minutes) for name in COLUMNS if name in names}
    print_table(columns, minutes)
    return any(len(columns[name]) == 1 for name in trials)  # It started, and gave no figures.


if __name__ == "__main__":
    sys.exit(main())
