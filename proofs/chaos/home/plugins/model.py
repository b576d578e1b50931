"""scripts/answer.sh as an agent. The built-in one takes seconds to import its libraries."""

from runner.api import Command, Usage, agent


@agent("model")
def model(ctx):
    ctx.meter.settle(ctx.meter.reserve("m", 0, 0), Usage(1, 100, 10, 0))
    script = str(ctx.path("scripts/answer.sh"))
    return Command(["bash", script, "model"], stdin=ctx.inputs[-1].text)
