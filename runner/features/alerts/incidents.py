"""One alert for each incident, a few reminders, and one notice of recovery."""

from collections.abc import Iterable

from runner.base.times import DAY, HOUR, format_duration
from runner.engine.runtime import Runtime
from runner.features.alerts import store
from runner.features.alerts.store import Incident, Notice
from runner.ledger.connection import Reader
from runner.ledger.database import Transaction

# Counted from the incident's start. A reminder comes only with a further failure.
REMINDERS = (6 * HOUR, DAY, 7 * DAY)
# What fails again within CALM of its recovery is flapping. From its FLAPS-th incident in a row,
# it has recovered only when it has stayed well for CALM.
CALM, FLAPS = HOUR, 3
SNOOZES = "snoozes"  # For each job, until when.


class Incidents:
    def __init__(self, runtime: Runtime, tx: Transaction) -> None:
        self._tx = tx
        self._now = runtime.clock.now()
        self._told: set[tuple[str, str]] = set()  # One recovery may end several incidents.

    def report(
        self,
        key: str,
        subject: str,
        trouble: str,
        targets: Iterable[str],
        *,
        detail: str = "",
        remind: bool = True,
        victim: int | None = None,
        job: str | None = None,
        run: int | None = None,
    ) -> None:
        now, incident, targets = self._now, store.incident(self._tx, key), list(targets)
        line = f"{subject} {trouble}"
        withheld: list[Notice] = []
        if job and snoozed_until(self._tx, job) > now:
            withheld = [Notice(each, "alert", line, detail, now, job, run) for each in targets]
            targets = []
        if not incident or incident.closed_at is not None:
            relapse = incident and now - (incident.closed_at or 0) < CALM
            in_a_row = incident.in_a_row + 1 if incident and relapse else 1
            incident = Incident(subject, targets, now, now, in_a_row)
            if in_a_row >= FLAPS:
                line += " (it keeps failing and recovering; quiet until it stays well for an hour)"
            self.notify(targets, "alert", line, detail, job, run)
        else:
            age = now - incident.opened_at
            incident.count, incident.last_seen = incident.count + 1, now
            newcomers = [target for target in targets if target not in incident.targets]
            reminders_due = sum(age >= delay for delay in REMINDERS) if remind else 0
            told = targets if reminders_due > incident.reminders else newcomers
            since = f" ({incident.count:,} times in {format_duration(max(0, age))})"
            self.notify(told, "reminder", line + since * remind, detail, job, run)
            incident.targets, incident.reminders = incident.targets + newcomers, reminders_due
        incident.snoozed = withheld
        if victim and victim not in incident.victims:
            incident.victims.append(victim)
        store.save_incident(self._tx, key, incident)

    def resolve(self, key: str, recovery: str) -> None:
        incident = store.incident(self._tx, key)
        if not incident or incident.closed_at is not None:
            return
        if incident.in_a_row >= FLAPS and self._now - incident.last_seen < CALM:
            return
        lasted = format_duration(max(0, self._now - incident.opened_at))
        news = f"{incident.subject} {recovery}"
        untold = [target for target in incident.targets if (target, news) not in self._told]
        self._told.update((target, news) for target in untold)
        self.notify(untold, "recovery", f"{news} after {lasted}")
        if incident.in_a_row >= FLAPS:
            self.forget(key)
        else:
            incident.closed_at = self._now
            store.save_incident(self._tx, key, incident)

    def resolve_for_good(self, key: str, recovery: str) -> None:
        """Resolves what only a person changes, and so cannot flap."""
        self.resolve(key, recovery)
        self.forget(key)

    def forget(self, key: str) -> None:
        store.delete_incident(self._tx, key)

    def end_snooze(self, job: str) -> None:
        for key in store.incident_keys(self._tx, ""):
            incident = store.incident(self._tx, key)
            if incident and any(each.job == job for each in incident.snoozed):
                if incident.closed_at is None:
                    store.add_notices(self._tx, incident.snoozed)
                    told = (each.target for each in incident.snoozed)
                    incident.targets = list(dict.fromkeys([*incident.targets, *told]))
                incident.snoozed = []
                store.save_incident(self._tx, key, incident)

    def rename(self, old: str, new: str) -> None:
        snoozes = self._tx.memory(SNOOZES)
        if old in snoozes:
            snoozes[new] = snoozes.pop(old)
            self._tx.remember(SNOOZES, snoozes)
        for key in store.incident_keys(self._tx, ""):
            if (incident := store.incident(self._tx, key)) and incident.subject == f'"{old}"':
                incident.subject = f'"{new}"'
                for notice in incident.snoozed:
                    notice.job, notice.line = new, notice.line.replace(f'"{old}"', f'"{new}"', 1)
                store.save_incident(self._tx, key, incident)

    def notify(
        self,
        targets: Iterable[str],
        kind: str,
        line: str,
        detail: str = "",
        job: str | None = None,
        run: int | None = None,
    ) -> None:
        notices = (Notice(target, kind, line, detail, self._now, job, run) for target in targets)
        store.add_notices(self._tx, notices)


def snoozed_until(ledger: Reader, job: str) -> float:
    return float(ledger.memory(SNOOZES).get(job, 0))
