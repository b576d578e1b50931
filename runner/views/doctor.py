"""Checks of all that lies around the registry: the scheduler, locks, secrets and targets."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from runner.base.errors import explain
from runner.base.locks import try_lock
from runner.base.tick_log import LATE_AFTER, last_tick
from runner.base.times import format_duration
from runner.engine.runtime import Runtime
from runner.model.job import LOCAL
from runner.model.problem import Finding
from runner.plugins.boundary import handling_failures
from runner.plugins.catalog import Plugin
from runner.plugins.context import Context
from runner.plugins.transport import Target
from runner.registry.targets import open_transport
from runner.registry.validate import Registry
from runner.secrets import Secrets, hide_credentials
from runner.views.hooks import view_hooks
from runner.views.preview import context_for, runs_elsewhere
from runner.views.warnings import in_few_lines, job_warnings, settings_warnings

_TAKE_THE_LOCK = """
import sys; from runner.base.home import Home; from runner.base.locks import try_lock
print("taken" if try_lock(Home(sys.argv[1]), "doctor", 0) else "refused")
"""


def examine(runtime: Runtime, registry: Registry, *, offline: bool) -> list[Finding]:
    secrets = Secrets(runtime.home, registry.settings)
    runtime.ledger.check(whatever_its_size=True)
    troubles = registry.plugins.troubles().items()
    findings = [
        Finding("ledger", "ok", "every page of it is sound"),
        *(Finding("plugins", "error", f"{name}: {cause}") for name, cause in troubles),
        _ticks(runtime),
        _locks(runtime),
        *_jobs(runtime, registry, secrets),
        *_env_file(runtime),
        *(each for feature in view_hooks() for each in feature.diagnose(runtime.ledger, registry)),
        *_outbox(runtime),
        *(() if offline else _targets(runtime, registry, secrets)),
    ]
    for finding in findings:
        finding.message = hide_credentials(secrets.redactor.text(finding.message))
    return findings


def _ticks(runtime: Runtime) -> Finding:
    latest = last_tick(runtime.home)
    if latest is None and any(each.needs_no_ticks(runtime.home) for each in view_hooks()):
        return Finding("ticks", "note", "none has arrived, and a worker's home needs none")
    if latest is None:
        return Finding("ticks", "error", "no tick has ever arrived; run `runner install`")
    age = runtime.clock.now() - latest
    said = f"the last tick was {format_duration(max(0, age))} ago"
    if age > LATE_AFTER:
        return Finding("ticks", "error", f"{said}; is cron running? See `runner install --print`")
    return Finding("ticks", "ok", said)


def _locks(runtime: Runtime) -> Finding:
    lock = try_lock(runtime.home, "doctor", 10)
    if not lock:
        return Finding("locks", "error", "a lock that nobody should hold cannot be taken")
    try:
        argv = [sys.executable, "-P", "-c", _TAKE_THE_LOCK, str(runtime.home.root)]
        rival = subprocess.run(argv, capture_output=True, text=True)
    finally:
        lock.release()
    if rival.stdout.strip() == "refused":
        return Finding("locks", "ok", "a held lock keeps a second process out")
    cause = rival.stderr.strip() or "two processes held one lock; move the home to a local disk"
    return Finding("locks", "error", cause)


def _jobs(runtime: Runtime, registry: Registry, secrets: Secrets) -> Iterator[Finding]:
    home, now = runtime.home, runtime.clock.now()
    under_cron = Secrets(home, registry.settings, environ={})

    def advice(available: Secrets) -> list[str]:
        found = [
            each
            for e in registry.entries
            for each in job_warnings(home, registry, e, available, now)
        ]
        return list(map(str, in_few_lines(settings_warnings(registry, available) + found)))

    findings = [Finding("registry", each.severity, str(each)) for each in registry.problems]
    in_this_shell = advice(secrets)
    for problem in advice(under_cron):
        note = "" if problem in in_this_shell else " (your shell has it, but cron will not)"
        findings.append(Finding("jobs", "error", problem + note))
    all_well = Finding("jobs", "ok", "scripts, interpreters and secrets resolve as under cron")
    yield from findings or [all_well]


def _env_file(runtime: Runtime) -> Iterator[Finding]:
    path = runtime.home.env_file
    if path.exists() and path.stat().st_mode & 0o077:
        yield Finding("secrets", "warning", f"others can read {path}; run chmod 600 on it")


def _outbox(runtime: Runtime) -> Iterator[Finding]:
    troubled = [row for row in runtime.ledger.messages.undelivered() if row["error"]]
    for (target, status), number in Counter((r["target"], r["status"]) for r in troubled).items():
        message = f"{number} {status} for {target}; see `runner outbox`"
        yield Finding("outbox", "error" if status == "dead" else "warning", message)


def _targets(runtime: Runtime, registry: Registry, secrets: Secrets) -> Iterator[Finding]:
    settings = registry.settings
    lists = [*(each.targets(registry) for each in view_hooks()), *settings.channels.values()]
    lists += [job.deliver for job in registry.jobs if job.enabled]
    targets = dict.fromkeys(target for each in lists for target in each if target != LOCAL)
    with ThreadPoolExecutor(8) as pool:
        yield from pool.map(partial(_probe, registry, secrets), targets)

    failures: list[Finding] = []

    def on_failure(plugin: Plugin, error: BaseException) -> None:
        failures.append(Finding(plugin.name, "error", explain(error)))

    with handling_failures(on_failure):
        target = Target("", settings, secrets)
        found = registry.plugins.hook.runner_diagnose(target=target, jobs=registry.jobs)
        contexts = list(_contexts(runtime, registry, secrets))
        found += registry.plugins.hook.runner_diagnose_jobs(contexts=contexts)
    yield from chain(*found, failures)


def _contexts(runtime: Runtime, registry: Registry, secrets: Secrets) -> Iterator[Context]:
    for job in registry.jobs:
        if job.enabled and not runs_elsewhere(job):
            context = context_for(runtime.home, registry, job, int(runtime.clock.now()), secrets)
            context.env |= {name: secrets.get(name) or "" for name in job.secrets}
            if context.workdir.is_dir():
                yield context


def _probe(registry: Registry, secrets: Secrets, target: str) -> Finding:
    try:
        found = open_transport(target, registry.plugins, registry.settings, secrets).probe()
    except Exception as error:
        return Finding("target", "error", f"{target}: {explain(error)}")
    if found is None:
        return Finding("target", "note", f"{target}: cannot be checked without `runner send`")
    return Finding("target", "ok", f"{target}: {found}")
