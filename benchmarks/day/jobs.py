"""The 125 jobs of a typical home, and the minutes of its day that stand for the whole."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime

HOUR, DAY, WEEK = 60, 24 * 60, 7 * 24 * 60

# A silent script, a script whose output is sent to a chat, and a prompt whose answer is sent.
KINDS = ("script", "message", "model")

# Minutes between runs, the jobs of each kind, and the minutes at which they take turns to be due.
# People like round times, so many are due at once on the hour.
MIX = [
    (1, (2, 0, 0), [0]),
    (5, (9, 1, 0), [0]),
    (15, (10, 2, 0), [0]),
    (30, (6, 2, 0), [0]),
    (HOUR, (13, 6, 4), [0, 15, 0, 30, 5, 45]),
    (6 * HOUR, (4, 3, 3), [0, 10, 90, 140]),
    (DAY, (15, 15, 15), range(3 * HOUR, 22 * HOUR, 25)),
    (WEEK, (5, 5, 5), range(9 * HOUR, WEEK, 11 * HOUR)),
]


@dataclass(frozen=True)
class Job:
    name: str
    kind: str
    period: int
    offset: int  # One of its slots, in minutes since the epoch.

    def is_due(self, minute):
        return (minute - self.offset) % self.period == 0

    def moved(self, minutes):
        return replace(self, offset=self.offset + minutes)

    @property
    def cron(self):
        at = datetime.fromtimestamp(self.offset * 60, UTC)
        if self.period == 1:
            return "* * * * *"
        if self.period < HOUR:
            return f"{_every(self.period, at.minute, 60)} * * * *"
        if self.period == HOUR:
            return f"{at.minute} * * * *"
        if self.period < DAY:
            return f"{at.minute} {_every(self.period // HOUR, at.hour, 24)} * * *"
        return f"{at.minute} {at.hour} * * {'*' if self.period == DAY else at.isoweekday() % 7}"

    @property
    def report(self):
        return f"report of {self.name}"

    @property
    def prompt(self):
        return f"Write about {self.name}."


def _every(step, one, end):
    return ",".join(map(str, range(one % step, end, step)))


def _jobs():
    for period, counts, offsets in MIX:
        kinds = [kind for kind, count in zip(KINDS, counts, strict=True) for _ in range(count)]
        for place, kind in enumerate(kinds):
            yield kind, period, offsets[place % len(offsets)]


JOBS = [Job(f"job{number:03}", *job) for number, job in enumerate(_jobs())]


def extra_runs(minutes):
    """By kind, the runs in these minutes of all but the jobs that are due every minute."""
    others = [job for job in JOBS if job.period > 1]
    return Counter(job.kind for minute in minutes for job in others if job.is_due(minute))


EXTRA_RUNS_A_DAY = Counter({kind: runs / 7 for kind, runs in extra_runs(range(WEEK)).items()})


def typical_minutes(length):
    """The stretch of the day, starting with a quiet minute, whose mix is nearest the day's."""

    def distance(minutes):
        runs, day = extra_runs(minutes), EXTRA_RUNS_A_DAY
        shares = {kind: runs[kind] / (runs.total() or 1) for kind in KINDS}
        return sum(abs(shares[kind] * day.total() / day[kind] - 1) for kind in KINDS)

    starts = [minute for minute in range(DAY) if not extra_runs([minute])]
    return min((range(start, start + length) for start in starts), key=distance)


def cpu_of_a_day(minutes, costs):
    """Every minute at the cost of a quiet one, and every extra run at what those measured added."""
    quiet = [cost for minute, cost in zip(minutes, costs, strict=True) if not extra_runs([minute])]
    base = sum(quiet) / len(quiet)
    each = (sum(costs) - base * len(costs)) / extra_runs(minutes).total()
    return DAY * base + EXTRA_RUNS_A_DAY.total() * each
