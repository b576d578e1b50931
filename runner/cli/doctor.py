"""`doctor`."""

import click
import msgspec

from runner.base.disk import require_writable
from runner.base.errors import HomeFault, RunnerError
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, print_table
from runner.engine.runtime import Runtime
from runner.model.problem import Finding
from runner.registry.validate import load_registry
from runner.views.doctor import examine


@command("doctor")
@click.option("--offline", is_flag=True, help="Do not ask the chat services.")
@json_option
def doctor_command(offline: bool, as_json: bool) -> int:
    """Check the ledger, ticks, scripts, secrets and targets. Posts nothing."""
    home = current_home()
    home.require_registry()
    home.require_ownership()
    try:
        require_writable(home)
        with Runtime(home) as runtime:
            findings = examine(runtime, load_registry(home), offline=offline)
    except RunnerError as error:
        findings = [
            Finding(error.kind if isinstance(error, HomeFault) else "home", "error", str(error))
        ]
    healthy = all(finding.status != "error" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": msgspec.to_builtins(findings)})
    else:
        print_table(("", "", ""), ((each.status, each.check, each.message) for each in findings))
    return 0 if healthy else 1
