"""One alert for each incident, a few reminders, and one notice of recovery. Needs a transaction."""

from collections.abc import Iterable

import msgspec

from runner.ledger.database import Ledger
from runner.times import DAY, HOUR, format_duration

# Counted from the incident's start. A reminder comes only with a further failure.
REMINDERS = (6 * HOUR, DAY, 7 * DAY)
# What fails again within CALM of its recovery is flapping. From its FLAPS-th incident in a row,
# it has recovered only when it has stayed well for CALM.
CALM, FLAPS = HOUR, 3


class Incident(msgspec.Struct):
    subject: str
    targets: list[str]  # Those who were told are the ones who hear of the recovery.
    opened_at: float
    last_seen: float
    in_a_row: int = 1
    count: int = 1
    reminders: int = 0
    closed_at: float | None = None
    victims: list[int] = []  # The jobs that a shared cause has stopped.


class Incidents:
    def __init__(self, ledger: Ledger, now: float) -> None:
        self._db = ledger.db
        self._now = now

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
    ) -> None:
        now, incident, targets = self._now, self._get(key), list(targets)
        line = f"{subject} {trouble}"
        if not incident or incident.closed_at is not None:
            relapse = incident and now - (incident.closed_at or 0) < CALM
            in_a_row = incident.in_a_row + 1 if incident and relapse else 1
            incident = Incident(subject, targets, now, now, in_a_row)
            if in_a_row >= FLAPS:
                line += " (it keeps failing and recovering; quiet until it stays well for an hour)"
            self._notify(targets, "alert", line, detail)
        else:
            age = now - incident.opened_at
            incident.count, incident.last_seen = incident.count + 1, now
            newcomers = [target for target in targets if target not in incident.targets]
            reminders_due = sum(age >= delay for delay in REMINDERS) if remind else 0
            told = targets if reminders_due > incident.reminders else newcomers
            since = f" ({incident.count:,} times in {format_duration(max(0, age))})"
            self._notify(told, "reminder", line + since * remind, detail)
            incident.targets, incident.reminders = incident.targets + newcomers, reminders_due
        if victim and victim not in incident.victims:
            incident.victims.append(victim)
        self._save(key, incident)

    def resolve(self, key: str, recovery: str) -> None:
        incident = self._get(key)
        if not incident or incident.closed_at is not None:
            return
        if incident.in_a_row >= FLAPS and self._now - incident.last_seen < CALM:
            return
        lasted = format_duration(max(0, self._now - incident.opened_at))
        self._notify(incident.targets, "recovery", f"{incident.subject} {recovery} after {lasted}")
        if incident.in_a_row >= FLAPS:
            self.forget(key)
        else:
            incident.closed_at = self._now
            self._save(key, incident)

    def resolve_for(self, victim: int, recovery: str) -> None:
        for key in self.keys("shared "):
            if (incident := self._get(key)) and victim in incident.victims:
                self.resolve(key, recovery)

    def conclude(self, key: str, recovery: str) -> None:
        """Resolves what only a person changes, and so cannot flap."""
        self.resolve(key, recovery)
        self.forget(key)

    def forget(self, key: str) -> None:
        self._db.execute("DELETE FROM incidents WHERE key = ?", (key,))

    def keys(self, prefix: str) -> list[str]:
        query = "SELECT key FROM incidents WHERE key GLOB ?"
        return [key for (key,) in self._db.execute(query, (f"{prefix}*",))]

    def _get(self, key: str) -> Incident | None:
        row = self._db.execute("SELECT state FROM incidents WHERE key = ?", (key,)).fetchone()
        return msgspec.json.decode(row[0], type=Incident) if row else None

    def _save(self, key: str, incident: Incident) -> None:
        state = msgspec.json.encode(incident)
        self._db.execute("REPLACE INTO incidents VALUES (?, ?)", (key, state))

    def _notify(self, targets: list[str], kind: str, line: str, detail: str = "") -> None:
        self._db.executemany(
            "INSERT INTO notices (target, kind, line, detail, raised_at) VALUES (?, ?, ?, ?, ?)",
            [(target, kind, line, detail, self._now) for target in targets],
        )
