"""Fuzzes the project's own parsers, and exits 1 if an input breaks one of their promises."""

import argparse
import random
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "tests")]  # The fakes of the services are there.
MODULES = (
    *("schedules", "targets", "importers", "splitter", "fields", "webhooks", "chat", "watches"),
    *("backups", "graduation", "headers"),
)


def main():
    from fuzzing.engine import fuzz

    modules = (import_module(f"fuzzing.{name}") for name in MODULES)
    fuzzers = {name: fuzzer for module in modules for name, fuzzer in module.FUZZERS.items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", metavar="PARSER", help=", ".join(fuzzers))
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=10, help="per parser (default: 10)")
    length.add_argument("--inputs", type=int, help="per parser, for a run that repeats exactly")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    if unknown := set(options.parsers) - fuzzers.keys():
        parser.error(f"there is no parser {min(unknown)}; choose from {', '.join(fuzzers)}")

    print(f"seed {options.seed}")
    has_findings = False
    for name in options.parsers or fuzzers:
        result = fuzz(fuzzers[name], options.seed, options.seconds, options.inputs)
        print(
            f"{name:10} {result.tried:7,} inputs {result.accepted:7,} accepted "
            f"{result.seconds:5.0f} s {len(result.findings):3} findings",
            flush=True,
        )
        for place, finding in result.findings.items():
            print(f"  {place}: {finding.message}\n    input: {finding.input}", flush=True)
            has_findings = True
    return int(has_findings)


if __name__ == "__main__":
    sys.exit(main())
