"""`backup`, `restore` and `repair`."""

from pathlib import Path

import click

from runner.base.errors import RunnerError
from runner.base.text import count
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, print_table, say, short_time

SECTION = "Set up"
_FILE = click.Path(dir_okay=False, path_type=Path)
_UNKNOWN = "entered as unknown, and not run again."
_RELEASE = "Send them with `runner outbox retry ID`, or give them up with `runner outbox drop ID`."


@command("backup")
@click.argument("file", type=_FILE)
@click.option("--with-env", is_flag=True, help="Include .env, and so your secrets.")
@json_option
def backup_command(file: Path, with_env: bool, as_json: bool) -> None:
    """Write the home to one archive, while its jobs go on."""
    from runner.features.backup.archive import left_out, require_replaceable, write_backup

    home = current_home()
    home.require_registry()
    if not file.parent.is_dir():
        raise RunnerError(f"there is no folder {file.parent}")
    require_replaceable(file)
    names, others = write_backup(home, file, with_env=with_env), left_out(home, file)
    size, has_env = file.stat().st_size, ".env" in names
    if as_json:
        print_json(
            {"file": str(file.absolute()), "bytes": size, "has_env": has_env, "left_out": others}
        )
        return
    say(f"Wrote {file} ({size / 1e3:,.0f} kB).")
    if has_env:
        say("It holds your secrets in clear, so keep it safe.")
    elif home.env_file.exists():
        say("It does not hold .env; --with-env adds that.")
    if others:
        say(f"These are in the home, but not in the backup: {', '.join(others)}")


@command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--catch-up",
    is_flag=True,
    help="Treat the time since the backup as downtime, in which nothing ran.",
)
@json_option
def restore_command(file: Path, catch_up: bool, as_json: bool) -> None:
    """Make a new or empty home from a backup, repeating nothing."""
    from runner.features.backup.restore import restore

    report = restore(current_home(), file, catch_up=catch_up)
    if as_json:
        print_json(report)
        return
    say(f"Restored the backup of {short_time(report['taken_at'])} into {report['home']}.")
    if unknown := report["unknown_slots"] + report["unfinished_runs"]:
        say(f"{count(unknown, 'slot')} may have run since: {_UNKNOWN}")
    if report["withheld"]:
        say("\nThese messages were pending, and may have been sent since:")
        print_table(("ID", "JOB", "TARGET", "TEXT"), (each.values() for each in report["withheld"]))
        say(f"{_RELEASE}\n")
    if zone := report["old_timezone"]:
        say(
            f"This machine has another time zone. To keep the old, set settings.timezone to {zone}."
        )
    if not report["has_env"]:
        say("The home has no secrets yet: put your .env in it.")
    say("Stop the old home's ticks, then run `runner install` and `runner doctor` here.")


@command("repair")
@click.option("--force", is_flag=True, help="Go ahead although processes of past runs are alive.")
@json_option
def repair_command(force: bool, as_json: bool) -> None:
    """Save what is left of a damaged or lost ledger, repeating nothing."""
    from runner.features.backup.repair import repair

    report = repair(current_home(), force=force)
    if as_json:
        print_json(report)
        return
    if not report["repaired"]:
        say("The ledger is sound. Nothing was changed.")
        return
    say(f"The new ledger has {count(report['runs'], 'run')}. Jobs start again at the next tick.")
    if report["kept"]:
        say(f"The old file is kept in {report['kept']}.")
    losses = "".join(f"\n  - {each}" for each in report["lost"])
    say(f"Lost, wholly or in part:{losses}" if losses else "No record was lost.")
    if report["unknown"]:
        say(f"{count(report['unknown'], 'slot')} may have run: {_UNKNOWN}")
    if report["withheld"]:
        say(
            f"{count(report['withheld'], 'pending message')} may have been sent already. {_RELEASE}"
        )
