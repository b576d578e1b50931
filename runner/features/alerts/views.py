"""Whether alerts can reach anyone, for `validate` and `doctor`."""

from collections.abc import Iterable, Iterator
from typing import Any

from runner.base.times import iso, wall_time
from runner.features.alerts.incidents import SNOOZES, snoozed_until
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.model.problem import Finding, Problem
from runner.model.settings import Settings
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import ViewHooks
from runner.views.story import Story
from runner.views.warnings import unsendable


class AlertViews(ViewHooks):
    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        snoozes = ((job, until) for job, until in ledger.memory(SNOOZES).items() if until > now)
        listed = [{"job": job, "until": iso(int(until), settings.zone)} for job, until in snoozes]
        return {"snoozed": listed}, []

    def explain(self, story: Story, ledger: Ledger) -> None:
        if story.job and (until := snoozed_until(ledger, story.job.name)) > story.now:
            story.say(f"Its alerts are snoozed until {wall_time(until, story.job.zone)}.")

    def check_job(self, job: Job, registry: Registry, secrets: Secrets) -> Iterable[Problem]:
        own = [each for each in job.alert if each not in (*job.deliver, *registry.settings.alert)]
        return unsendable("alert", own, registry, secrets)

    def check_settings(self, registry: Registry, secrets: Secrets) -> Iterable[Problem]:
        return unsendable("alert", registry.settings.alert, registry, secrets)

    def targets(self, registry: Registry) -> Iterable[str]:
        of_jobs = (target for job in registry.jobs if job.enabled for target in job.alert)
        return [*registry.settings.alert, *of_jobs]

    def diagnose(self, ledger: Ledger, registry: Registry) -> Iterator[Finding]:
        jobs = (job for job in registry.jobs if job.enabled)
        if unheard := [job.name for job in jobs if job.alert_is_borrowed and not job.alert]:
            names = ", ".join(unheard[:5]) + f" and {len(unheard) - 5} more" * (len(unheard) > 5)
            message = f"failures of {names} reach nobody; set settings.alert"
            yield Finding("alerts", "warning", message)
        else:
            yield Finding("alerts", "ok", "each job's failures reach someone, unless it opted out")
