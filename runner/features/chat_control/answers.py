"""The commands that only look, and those that pause and resume."""

from collections.abc import Callable
from functools import partial

from runner.base.errors import RunnerError
from runner.base.text import without_terminal_codes
from runner.engine.editing import editing
from runner.engine.operations import feature_operations, job_named
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction
from runner.views.operator import Operator

_LINES_SHOWN, _LOG_CHARACTERS = 12, 1500


def _status(runtime: Runtime, _: str) -> str:
    report = Operator(runtime.home).status()
    details = [f"{e['job']} is {e['state']}: {e['reason']}" for e in report["troubles"] if e["job"]]
    details += [f"{each['job']}: {each['reason']}" for each in report["held"]]
    details += [f"{each['job']} is running" for each in report["running"]]
    details += [f"Worth a look: {e['job']}: {e['reason']}" for e in report["worth_a_look"]]
    more = [f"and {len(details) - _LINES_SHOWN} more"] * (len(details) > _LINES_SHOWN)
    active, paused = report["jobs"]["active"], report["jobs"]["paused"]
    jobs = [f"Jobs: {active} active, {paused} paused."] if active or paused else []
    lines = [*(report["attention"] or ["All is well."]), *jobs, *details[:_LINES_SHOWN], *more]
    return "\n".join(line[:300] for line in lines)


def _why(runtime: Runtime, name: str) -> str:
    story = Operator(runtime.home).why(name)
    advice = [f"Next: {' '.join(story['next'])}"] if story["next"] else []
    return "\n".join(story["story"] + advice)


def _logs(runtime: Runtime, name: str) -> str:
    operator = Operator(runtime.home)
    runs = operator.history(job_named(runtime.ledger, name).name, limit=200)
    if not (last := next((each for each in runs if each["attempt"]), None)):
        raise RunnerError(f'"{name}" has not run lately')
    run, parts = operator.run(last["id"]), [f'Run {last["id"]} of "{name}": {last["status"]}']
    for stream in ("stdout", "stderr"):
        text = operator.redact(without_terminal_codes(run[stream])).strip()
        cut = "…" * (len(text) > _LOG_CHARACTERS)
        parts += [f"{stream}:\n{cut}{text[-_LOG_CHARACTERS:]}"] if text else []
    return "\n\n".join(parts if len(parts) > 1 else [*parts, "It has printed nothing."])


def _help(_: Runtime, __: str) -> str:
    usages = {"status": "", **dict.fromkeys(("why", "logs", *EDITS), "JOB")}
    usages |= {word: operation.usage for word, operation in feature_operations().items()}
    lines = [f"/{word} {usage}".strip() for word, usage in usages.items()]
    return "\n".join([*lines, 'Where "/" does not get through, write "!" in its place.'])


def _set_enabled(
    enabled: bool, runtime: Runtime, name: str, reply: Callable[[Transaction, str], None]
) -> None:
    done = f'{"Resumed" if enabled else "Paused"} "{name}".'
    with editing(runtime) as draft:
        draft.set_enabled(name, enabled)
        draft.also.append(lambda tx: reply(tx, done))


ANSWERS = {"status": _status, "why": _why, "logs": _logs, "help": _help, "start": _help}
EDITS = {"pause": partial(_set_enabled, False), "resume": partial(_set_enabled, True)}
