"""For each reason code: the step that it belongs to, and what to do. `{job}` is the quoted name."""

_READ_LOGS = "Read `runner logs {job}`, mend it, and try it with `runner run {job}`."
_VALIDATE = "`runner validate` shows what is missing."
_FALLBACK = 'Give it "fallback_models" or "retries".'
_TOP_UP = "Top up the provider's account; `runner run {job}` then ends the cooldown."

ADVICE: dict[str, tuple[str | None, str]] = {
    "no_output": (None, "If you expected a message, make the job print one."),
    "silence_marker": (None, 'To send it regardless, set "silence": "never".'),
    "wake_gate": (None, "If you expected a message, look at when the script prints that line."),
    "overlap": (None, 'Run it less often, give it a shorter "timeout", or set "overlap": "queue".'),
    "quiet_hours": (None, 'Change "quiet_hours" if this slot should run.'),
    "max_runs": (None, 'Raise "max_runs" if it should go on.'),
    "too_late": (None, 'Check the scheduler with `runner doctor`, or raise "max_late".'),
    "superseded": (None, 'Set "catch_up": "all" if every slot must run.'),
    "cancelled": (None, "Start it again with `runner run {job}`."),
    "paused": (None, "`runner resume {job}` starts it again."),
    "removed": (None, "Add the job again if it should run."),
    "retry": (None, "A later tick will try again. `runner logs {job}` shows the last attempt."),
    "unchanged": (None, "It goes on when the collected text changes."),
    "gate_unmet": ("state", "Look at the job that should have met this gate."),
    "context_too_old": ("state", 'Ask `runner why` about that job, or raise "context_max_age".'),
    "bad_checkpoint": ("state", "`runner edit {job} --reset-checkpoint` clears it."),
    "save_failed": ("state", 'Check the path in "save_to", and the space on its disk.'),
    "timeout": (
        "script",
        '`runner logs {job}` shows how far it came. Raise "timeout" if it needs more.',
    ),
    "worker_died": ("worker", "Look for a reboot or an out-of-memory kill. It is not retried."),
    "worker_stopped": ("worker", "The machine was probably shutting down. It is not retried."),
    "worker_lost": (
        "worker",
        "Look at its host, whose `runner history` may know. It is not retried.",
    ),
    "worker_silent": (
        "worker",
        "Look at its host. `runner cancel --force {job}` writes the run off.",
    ),
    "no_worker": ("queue", "Start `runner worker` on its host. `runner doctor` lists who listens."),
    "queue_down": (
        "queue",
        "`runner doctor` tries it. If it is gone for good, `runner cancel --force {job}`.",
    ),
    "handed_over": (None, "It starts when a worker has room."),
    "unheard": (None, "It runs or is skipped as soon as its queue has been asked."),
    "budget_held": (None, 'Give the jobs that have a queue a smaller "max_budget_usd".'),
    **dict.fromkeys(("exit_code", "signal", "exception", "bad_result"), ("script", _READ_LOGS)),
    **dict.fromkeys(
        ("check_failed", "unreachable", "bad_feed"), ("script", "Look at what it checks.")
    ),
    **dict.fromkeys(
        (
            "start_failed",
            "missing_script",
            "missing_secret",
            "missing_extra",
            "invalid_params",
            "no_sandbox",
        ),
        ("set-up", _VALIDATE),
    ),
    **dict.fromkeys(("bad_prompt", "unpriced_model"), ("model", _VALIDATE)),
    **dict.fromkeys(("quota", "cooldown"), ("model", _TOP_UP)),
    **dict.fromkeys(("rate_limit", "provider_down", "no_answer"), ("model", _FALLBACK)),
    **dict.fromkeys(
        ("request_refused", "empty_reply", "bad_reply", "agent_failed"), ("model", _READ_LOGS)
    ),
    "budget": (
        "model",
        "`runner costs` shows the spending. Raise that budget, or shorten the input.",
    ),
    "max_turns": (
        "model",
        '`runner logs {job}` shows what it tried. Narrow the prompt, or raise "max_turns".',
    ),
    "bad_key": ("model", "Check the provider's key in .env."),
    "tool_denied": ("model", 'Add the tool to "enabled_toolsets".'),
}
UNKNOWN_FAILURE = ("script", _READ_LOGS)
