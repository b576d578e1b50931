"""`replay`."""

import json
from typing import Any

import click
import msgspec

from runner.base.errors import RunnerError
from runner.base.text import count, dollars
from runner.console.options import ID, command, current_home, job_argument, json_option
from runner.console.output import print_json, say, short_time
from runner.engine.manual import get_ready
from runner.engine.pool import start_workers
from runner.engine.queue import workers_for_runs
from runner.engine.runtime import Runtime
from runner.features.replay.again import empty_scratch_folder, really_runs, run_again
from runner.features.replay.case import Case, case_of, last_cases
from runner.features.replay.comparison import compare
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.registry.validate import load_registry
from runner.views.overrides import with_overrides
from runner.views.preview import runs_elsewhere

SECTION = "Run"


@command("replay")
@job_argument()
@click.option("--last", type=click.IntRange(1, 1000), metavar="N", help="The last N. Default: 1.")
@click.option("--run", "run_id", type=ID, metavar="ID", help="This run.")
@click.option("--prompt", metavar="TEXT", help="Try this in place of the job's prompt.")
@click.option("--model", metavar="NAME", help="Try this in place of the job's model.")
@click.option("--dry-run", is_flag=True, help="Print the recorded inputs, and execute nothing.")
@json_option
def replay_command(
    name: str, last: int | None, run_id: int | None, dry_run: bool, as_json: bool, **tried: Any
) -> int:
    """Run today's job on past input, and show what it says differently."""
    if last and run_id:
        raise click.UsageError("give --last or --run, and not both")
    home = current_home()
    registry = load_registry(home).require_usable()
    overrides = {field: value for field, value in tried.items() if value is not None}
    job = with_overrides(home, registry.job(name), overrides)
    with Runtime(home, plugins=registry.plugins) as runtime:
        ledger = runtime.ledger
        cases = [case_of(ledger, job, run_id)] if run_id else last_cases(ledger, job, last or 1)
        if dry_run:
            print_json({"runs": list(map(_inputs_of, cases))})
            return 0
        results = _replay(runtime, job, cases, as_json)
    costs = {side: _total([each[side]["cost_usd"] for each in results]) for side in ("then", "now")}
    different = sum(not each["same"] for each in results)
    if as_json:
        print_json({"job": job.name, "runs": results, "different": different, "cost_usd": costs})
    else:
        cost = f" Cost: {dollars(costs['then'])} then, {dollars(costs['now'])} now."
        say(f"{different} of {count(len(results), 'run')} differed.{cost * bool(job.agent)}")
    return 1 if different or len(results) < len(cases) else 0


def _replay(runtime: Runtime, job: Job, cases: list[Case], as_json: bool) -> list[dict[str, Any]]:
    if really_runs(job):
        if place := runs_elsewhere(job):
            raise RunnerError(f'"{job.name}" runs on {place}, so it cannot be replayed here')
        what = f"{job.agent} really runs, with its tools" if job.agent else "its script really runs"
        say(f'To replay "{job.name}", {what}. Only its output is held back.', err=True)
    get_ready(runtime)
    folder, results = empty_scratch_folder(runtime, job), []
    for case in cases:
        if case.checkpoint is None:
            say(f"Run {case.run.id} gets today's checkpoint, as its own was too large.", err=True)
        scratch = folder / str(case.run.id)
        results.append(compare(runtime, job, case, run_again(runtime, job, case, scratch), scratch))
        if not as_json:
            _print(results[-1], job)
        if runtime.stop_signal or results[-1]["now"]["status"] == Status.CANCELLED:
            break
    if really_runs(job):  # A slot may have waited for the job's lock.
        start_workers(runtime, workers_for_runs(runtime))
    return results


def _inputs_of(case: Case) -> dict[str, Any]:
    return {"run": case.run.id, "slot": case.entry["slot"], **msgspec.to_builtins(case.recording)}


def _total(costs: list[Any]) -> float | None:
    return None if None in costs else round(sum(costs), 8)


def _print(result: dict[str, Any], job: Job) -> None:
    then, now = result["then"], result["now"]
    verdict = "the same" if result["same"] else "different"
    if then["status"] == now["status"] != Status.OK:
        verdict = f"{now['status']} again"
    if job.agent:
        verdict += f" ({dollars(then['cost_usd'])} then, {dollars(now['cost_usd'])} now)"
    lines = [f"Run {result['run']}, {short_time(result['slot'])}: {verdict}"]
    if result["changed_fields"]:
        lines.append(f"Changed since then: {', '.join(result['changed_fields'])}")
    for when, side in (("Then", then), ("Now", now)):
        if side["status"] != Status.OK:
            lines.append(f"{when}: {side['status']} ({side['reason']})")
        elif not (side["output"] or result["same"]):
            lines.append(f"{when}: silent")
    for call in result["unanswered_calls"]:
        arguments = json.dumps(call["arguments"], ensure_ascii=False)[:200]
        lines.append(f"Not on record, so not made: {call['tool']} {arguments}")
    lines += [f"Wrote {path}" for path in result["written"]]
    say("\n".join(filter(None, [*lines, result["diff"]])) + "\n")
