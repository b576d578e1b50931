from runner.api import Progress, hookimpl


@hookimpl
def runner_dispatch(orders):
    return {order.key: Progress("no_worker") for order in orders}
