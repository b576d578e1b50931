import pytest

from fakes.models import PRICE
from support.helpers import lines

PRICES = {"openai:m": PRICE, "openai:spare": PRICE, "anthropic:m": PRICE}
both_protocols = pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])


def agent_jobs(home, *jobs, **settings):
    """Hourly jobs that deliver to the file `out` and alert to the file `alerts`."""
    defaults = {"schedule": "0 * * * *", "model": "openai:m", "deliver": "file:out"}
    settings = {"prices": PRICES, "alert": "file:alerts"} | settings
    jobs = [{"name": "a", "prompt": "Report."} | job for job in jobs]
    home.write_registry(jobs, defaults=defaults, settings=settings)


def ending(entry):
    return entry["status"], entry["reason_code"]


def alerts(home):
    return [line for line in lines(home, "alerts") if line[:1] in ("🔴", "🟠", "🟢")]
