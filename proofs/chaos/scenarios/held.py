"""A job's messages wait until noon."""

from .scenario import Scenario

JOB, HALF_A_DAY = "held", 12 * 60


class HeldMessages(Scenario):
    guarantee = "held_until_its_time"
    chance = 0.004

    def define(self):
        return [self.job(JOB, hold_messages="00:00-12:00")]

    def step(self):
        """Noon comes more often than it would, so that kills hit the release."""
        self._go_to(HALF_A_DAY - self.rng.randint(6, 15))

    def calm_down(self):
        self._go_to(HALF_A_DAY)  # The last ticks then fit in the afternoon.

    def violations(self, evidence):
        ends = self._ends_in_the_morning()
        for offer in self.offers(JOB):
            # A clock that is set back to the evening before ends the hold too.
            if (
                offer["run"] in ends
                and len(self._half_days(ends[offer["run"]], offer["time"])) == 1
            ):
                yield f"the message of run {offer['run']} went out before noon"
        yield from self.one_message_for_each_success(evidence, JOB)

    def exercised(self):
        ends = self._ends_in_the_morning()
        return {"held and sent": sum(each["run"] in ends for each in self.messages(JOB))}

    def _ends_in_the_morning(self):
        ends = {each.run: each.time for each in self.notes("end")}
        return {run: at for run, at in ends.items() if min(self._half_days(at, at)) % 2 == 0}

    def _half_days(self, since, until):
        return {minute // HALF_A_DAY for minute in self.world.minutes_shown(since, until)}

    def _go_to(self, minute_of_day):
        latest = self.world.latest_minute
        self.world.set_clock(latest + (minute_of_day - latest) % (2 * HALF_A_DAY))
