"""One module for each feature: its jobs, what the world does to them, and its guarantee."""

from .approvals import Approvals
from .commands import Commands
from .digests import Digests
from .events import Events
from .expectations import Expectations
from .graduation import Graduation
from .held import HeldMessages

SCENARIOS = (Events, Digests, HeldMessages, Approvals, Commands, Graduation, Expectations)
