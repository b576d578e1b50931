"""An agent job that is fed a disk's usage, a model that judges it, and scripts that do the same."""

import re
from datetime import datetime, timedelta

from support.agents import agent_jobs
from support.helpers import lines

RIGHT = """\
import re
import sys

if not (found := re.fullmatch(r"(\\S+) (\\d+)%\\n", sys.stdin.read())):
    sys.exit(75)
if int(found[2]) >= 90:
    print(f"{found[1]} is {found[2]}% full.")
"""
PERCENTS = (41, 93, 52, 95, 63, 91, 74, 97, 35)


def data_in(text):
    return re.findall(r"<data [^>]*>\n(.*?)\n</data>", text, re.DOTALL)


def judge(text):
    percent = int(re.search(r"(\d+)(%| percent)", text)[1])
    return f"{text.split()[0]} is {percent}% full." if percent >= 90 else "NO_REPLY"


def fenced(program):
    return f"Here it is:\n```python\n{program}```\n"


class DiskJob:
    def __init__(self, home, models, **fields):
        self.home, self.models, self.hours = home, models, 0
        self.judge = judge
        models.reply = lambda _: self.judge(data_in(models.prompt())[0])
        agent_jobs(home, {"command": "cat state/fed"} | fields)

    def run(self, fed):
        """One scheduled run."""
        self.home.write("state/fed", f"/srv {fed}%" if isinstance(fed, int) else fed)
        self.hours += 1
        self.home.tick((datetime(2030, 1, 1) + timedelta(hours=self.hours)).isoformat())
        return self.home.json("history", "a", "--limit", "1")[0]

    def record(self, percents=PERCENTS):
        return [self.run(each) for each in percents]

    def graduate(self, *flags, exits=0):
        return self.home.cli("graduate", "a", *flags, exits=exits)

    def shadow(self, program=RIGHT):
        self.record(PERCENTS[:5])
        self.graduate("--script", self.home.write("scripts/disk.py", program))

    def promote(self, program=RIGHT):
        self.shadow(program)
        self.record(range(85, 95))
        self.graduate("--promote", "--yes")

    @property
    def standing(self):
        return self.home.json("show", "a")["facts"].get("graduation")

    @property
    def messages(self):
        return [line for line in lines(self.home, "out") if "full" in line]
