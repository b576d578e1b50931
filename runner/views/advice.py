"""For each reason code: the step that it belongs to, and what to do about it."""

from runner.model.run import Reason
from runner.views.hooks import READ_LOGS, VALIDATE, Advice, view_hooks

UNKNOWN_FAILURE = Advice("script", READ_LOGS)

ADVICE: dict[str, Advice] = {
    Reason.NO_OUTPUT: Advice(None, "If you expected a message, make the job print one."),
    Reason.SILENCE_MARKER: Advice(None, 'To send it regardless, set "silence": "never".'),
    Reason.WAKE_GATE: Advice(
        None, "If you expected a message, look at when the script prints that line."
    ),
    Reason.OVERLAP: Advice(
        None, 'Run it less often, give it a shorter "timeout", or set "overlap": "queue".'
    ),
    Reason.QUIET_HOURS: Advice(None, 'Change "quiet_hours" if this slot should run.'),
    Reason.MAX_RUNS: Advice(None, 'Raise "max_runs" if it should go on.'),
    Reason.TOO_LATE: Advice(None, 'Check the scheduler with `runner doctor`, or raise "max_late".'),
    Reason.SUPERSEDED: Advice(None, 'Set "catch_up": "all" if every slot must run.'),
    Reason.CANCELLED: Advice(None, "Start it again with `runner run {job}`."),
    Reason.PAUSED: Advice(None, "`runner resume {job}` starts it again."),
    Reason.REMOVED: Advice(None, "Add the job again if it should run."),
    Reason.RETRY: Advice(
        None, "A later tick will try again. `runner logs {job}` shows the last attempt."
    ),
    Reason.HELD: Advice(None, "It goes on when its plugin lets it. `runner cancel {job}` ends it."),
    Reason.HANDED_OVER: Advice(None, "It starts when a worker has room."),
    Reason.NOT_ADMITTED: Advice(None, "Look at the plugin that skipped it; see `runner plugins`."),
    Reason.UNCHANGED: Advice(None, "It goes on when the collected text changes."),
    Reason.BAD_CHECKPOINT: Advice("state", "`runner edit {job} --reset-checkpoint` clears it."),
    Reason.SAVE_FAILED: Advice("state", 'Check the path in "save_to", and the space on its disk.'),
    Reason.TIMEOUT: Advice(
        "script", '`runner logs {job}` shows how far it came. Raise "timeout" if it needs more.'
    ),
    Reason.WORKER_DIED: Advice(
        "worker", "Look for a reboot or an out-of-memory kill. It is not retried."
    ),
    Reason.WORKER_STOPPED: Advice(
        "worker", "The machine was probably shutting down. It is not retried."
    ),
    Reason.DISK_FULL: Advice("worker", "Free some room on the home's disk. It is not retried."),
    Reason.PLUGIN_FAILED: Advice("set-up", 'Mend that plugin, or list it in "disabled_plugins".'),
    **dict.fromkeys(
        (Reason.EXIT_CODE, Reason.SIGNAL, Reason.EXCEPTION, Reason.BAD_RESULT), UNKNOWN_FAILURE
    ),
    **dict.fromkeys(
        (Reason.START_FAILED, Reason.INVALID_PARAMS, "missing_secret", "missing_extra"),
        Advice("set-up", VALIDATE),
    ),
    # The built-in executors, wrappers and collectors fail with these.
    **dict.fromkeys(("missing_script", "no_sandbox"), Advice("set-up", VALIDATE)),
    **dict.fromkeys(
        ("check_failed", "unreachable", "bad_feed"), Advice("script", "Look at what it checks.")
    ),
    "install_failed": Advice("set-up", "Mend the script's header; `runner doctor` tries it."),
    "expectation": Advice(
        "verify", '`runner logs {job}` shows what it did. Mend the job, or its "expect".'
    ),
    **{code: advice for feature in view_hooks() for code, advice in feature.advice.items()},
}
