"""The one boundary around plugins' hooks, which keeps one plugin's mistake from stopping others.

Hooks are called through pluggy, so its ordering and its wrappers work. Each implementation is
replaced by a guarded one when its plugin is loaded.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import pluggy

from runner.base.errors import JobError, explain
from runner.base.log import logger
from runner.model.job import Job
from runner.model.run import Reason
from runner.plugins.catalog import Plugin
from runner.plugins.fields import JobField

Handler = Callable[[Plugin, BaseException], None]

_handler: ContextVar[Handler] = ContextVar("handler")
_FAILED = object()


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


def guard(plugin: Plugin, hook: pluggy.HookImpl, returns: Any) -> None:
    """`returns` is the type of the hook's answer: a class, a list of one for many, or None."""
    if hook.wrapper or hook.hookwrapper:
        guarded = partial(_call_wrapper, plugin, hook.function)
    else:
        guarded = partial(_call_hook, plugin, hook.function, returns)
    hook.function = guarded  # type: ignore[misc]


def _attempt(plugin: Plugin, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except StopIteration as end:  # That is how a wrapper returns.
        return end.value
    except (Exception, SystemExit) as error:
        if not (handler := _handler.get(None)):
            raise
        handler(plugin, error)
        return _FAILED


def _call_hook(plugin: Plugin, hook: Callable[..., Any], returns: Any, *arguments: object) -> Any:
    answer = _attempt(plugin, lambda: _checked(hook(*arguments), returns))
    return None if answer is _FAILED else answer


def _checked(answer: Any, returns: Any) -> Any:
    if answer is None or returns is None:
        return answer
    # A generator runs the plugin's code as it is read, so it is read inside the boundary.
    is_many = isinstance(returns, list)
    if is_many and not isinstance(answer, Iterable):
        raise TypeError(f"a hook returned {answer!r:.80} instead of yielding it")
    answers = list(answer) if is_many else [answer]
    for each in answers:
        if not isinstance(each, returns[0] if is_many else returns):
            raise TypeError(f"a hook answered with {each!r:.80}")
    return answers if is_many else answer


def _call_wrapper(
    plugin: Plugin, hook: Callable[..., Any], *arguments: object
) -> Generator[None, Any, Any]:
    wrapper = hook(*arguments)
    if _attempt(plugin, wrapper.__next__) is _FAILED:
        return (yield)
    try:
        answer = yield
    except BaseException as error:
        try:
            return wrapper.throw(error)
        except StopIteration as end:
            return end.value
    changed = _attempt(plugin, partial(wrapper.send, answer))
    return answer if changed is _FAILED else changed
