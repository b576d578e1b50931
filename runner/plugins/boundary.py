"""The one boundary around plugins' hooks, which keeps one plugin's mistake from stopping others.

Hooks are called through pluggy, so its ordering and its wrappers work. Each implementation is
replaced by a guarded one when its plugin is loaded. One that passes its deadline is given up, and
for a while fails at once, without being called.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import NoneType
from typing import Any

import pluggy
from msgspec.structs import replace

from runner.base.deadline import Overdue, within
from runner.base.errors import DeliveryError, JobError, RunnerError, Unwind, complain, explain
from runner.base.log import logger
from runner.model.decisions import Hold
from runner.model.job import Job
from runner.model.run import Reason
from runner.plugins.catalog import Plugin
from runner.plugins.fields import JobField

Handler = Callable[[Plugin, BaseException], None]

Attempt = Callable[[Callable[[], Any]], Any]
_handler: ContextVar[Handler] = ContextVar("handler")
_FAILED = object()

SECONDS = 10.0
# These may wait for a network, so they get a multiple of that.
_LONGER = {"runner_run_started": 3, "runner_run_finished": 3}
_LONGER |= {"runner_diagnose": 6, "runner_diagnose_jobs": 6, "runner_prompt": 6}
_LONGER |= {"runner_dispatch": 12}
# Whoever calls these shows their failure, so `status` need not hear of it.
_SHOWN_BY_CALLER = {
    f"runner_{name}"
    for name in ("explain", "audit", "diagnose", "diagnose_jobs", "prompt", "dispatch")
}


class PluginFailure(RunnerError):
    """A plugin's code took too long, or tried to end the process."""


def bounded(plugin: Plugin, part: str, call: Callable[[], Any]) -> Any:
    """Calls a plugin's code under a deadline. Whatever that does wrong arrives as an Exception."""
    if fault := plugin.faults.pausing(plugin.name, part):
        raise PluginFailure(fault.cause)
    seconds = SECONDS * _LONGER.get(part, 1)

    def give_up() -> PluginFailure:
        cause = f"{part} took over {seconds:g}s"
        # If a built-in is late, the machine is overloaded, and a pause would stop most jobs.
        if not plugin.is_built_in and part not in _SHOWN_BY_CALLER:
            plugin.faults.failed(plugin.name, part, cause, pause=True)
        return PluginFailure(cause)

    try:
        return within(seconds, call, lambda: complain(failure_of(plugin, give_up())))
    except Overdue:
        raise give_up() from None
    except (Exception, KeyboardInterrupt, Unwind):
        raise
    except BaseException as error:
        raise PluginFailure(f"{part} ended with {error!r}") from None


def bounded_and_noted(plugin: Plugin, part: str, call: Callable[[], Any]) -> Any:
    """Also keeps a failure for `status` and the alerts, until that part works again."""
    try:
        answer = bounded(plugin, part, call)
    except Exception as error:
        is_deliberate = isinstance(error, JobError | DeliveryError)
        is_paused = plugin.faults.pausing(plugin.name, part)
        if not (is_deliberate or is_paused or part in _SHOWN_BY_CALLER):
            plugin.faults.failed(plugin.name, part, explain(error), pause=False)
        raise
    plugin.faults.worked(plugin.name, part)
    return answer


@contextmanager
def handling_failures(handler: Handler) -> Iterator[None]:
    """Within the block, a hook that fails calls `handler` and counts as having returned None.

    Outside of such a block its exception reaches the caller, as pluggy has it.
    """
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)


def failure_of(plugin: Plugin, error: BaseException) -> str:
    return f'the plugin "{plugin.name}" failed: {explain(error)}'


def fail_run_of(job: Job) -> Handler:
    """For the hooks that guard a run. To ignore their failure could let bad work through."""

    def handle(plugin: Plugin, error: BaseException) -> None:
        if isinstance(error, JobError):
            raise error
        # A plugin that has no field to opt in with is meant for every job.
        is_optional = any(isinstance(each, JobField) for each in plugin.provides)
        if plugin.is_used_by(job) or not is_optional:
            raise JobError(failure_of(plugin, error), Reason.PLUGIN_FAILED) from error
        logger().error('"%s": the plugin "%s" failed, and is not needed', job.name, plugin.name)

    return handle


def guard(plugin: Plugin, name: str, hook: pluggy.HookImpl, returns: Any) -> None:
    """`returns` is the type of the hook's answer: a class, a list of one for many, or None."""
    # A built-in can hang only on a network or on a user's pattern, and a deadline would double the
    # cost of checking a job.
    is_quick = plugin.is_built_in and name not in (*_LONGER, "runner_verify")
    attempt = partial(_attempt, plugin, None if is_quick else name)
    if hook.wrapper or hook.hookwrapper:
        guarded = partial(_call_wrapper, attempt, hook.function, returns if hook.wrapper else None)
    else:
        guarded = partial(_call_hook, plugin, attempt, hook.function, returns)
    hook.function = guarded  # type: ignore[misc]


def _attempt(plugin: Plugin, name: str | None, call: Callable[[], Any]) -> Any:
    try:
        return bounded_and_noted(plugin, name, call) if name else call()
    except Exception as error:
        if not (handler := _handler.get(None)):
            raise
        handler(plugin, error)
        return _FAILED


def _call_hook(
    plugin: Plugin, attempt: Attempt, hook: Callable[..., Any], returns: Any, *arguments: object
) -> Any:
    answer = attempt(lambda: _checked(hook(*arguments), returns))
    if isinstance(answer, Hold):
        return replace(answer, plugin=plugin.name)
    return None if answer is _FAILED else answer


def _checked(answer: Any, returns: Any) -> Any:
    if answer is None or returns is None:
        return answer
    # A generator runs the plugin's code as it is read, so it is read inside the boundary.
    is_many = isinstance(returns, list)
    if is_many and not hasattr(answer, "__iter__"):
        raise TypeError(f"a hook returned {answer!r:.80} instead of yielding it")
    answers = list(answer) if is_many else [answer]
    for each in answers:
        if not isinstance(each, returns[0] if is_many else returns):
            raise TypeError(f"a hook answered with {each!r:.80}")
    return answers if is_many else answer


def _call_wrapper(
    attempt: Attempt, hook: Callable[..., Any], returns: Any, *arguments: object
) -> Generator[None, Any, Any]:
    wrapper = hook(*arguments)
    if attempt(wrapper.__next__) is _FAILED:
        return (yield)
    try:
        answer = yield
    except BaseException as error:
        try:
            return wrapper.throw(error)
        except StopIteration as end:
            return end.value
    changed = attempt(partial(_resume, wrapper, answer, returns))
    return answer if changed is _FAILED else changed


def _resume(wrapper: Generator[None, Any, Any], answer: Any, returns: Any) -> Any:
    """Returns the wrapper's own answer, which must have the shape of the one that it was given."""
    try:
        wrapper.send(answer)
    except StopIteration as end:
        changed = end.value
    else:
        raise TypeError("a wrapper may yield only once")
    if returns in (None, NoneType):  # Nobody reads the answer of such a hook.
        return changed
    if not isinstance(answer, list):  # The hook stops at its first answer.
        return _checked(changed, returns)
    if not isinstance(changed, list):
        raise TypeError("a wrapper must return the list that its `yield` gave it")
    return [_checked(each, returns) for each in changed if each is not None]
