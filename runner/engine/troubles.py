"""Telling the features which plugins are at fault, so that someone hears of it once."""

from runner.engine.hooks import Trouble, features
from runner.engine.runtime import Runtime

_REPORTED = "plugins at fault"


def has_unreported_faults(runtime: Runtime) -> bool:
    return runtime.plugins.troubles().keys() != runtime.ledger.memory(_REPORTED).keys()


def report_plugin_faults(runtime: Runtime) -> None:
    if not has_unreported_faults(runtime):
        return
    troubles = runtime.plugins.troubles()
    redact = runtime.secrets().redactor.text
    with runtime.ledger.transaction() as tx:
        reported = tx.memory(_REPORTED)
        for feature in features():
            for name in sorted(troubles.keys() - reported):
                subject, text = f'The plugin "{name}"', redact(f"fails: {troubles[name]}")
                feature.trouble_began(runtime, tx, Trouble(f"plugin {name}", subject, text))
            for name in sorted(reported - troubles.keys()):
                feature.trouble_ended(runtime, tx, f"plugin {name}", "has stopped failing")
        tx.remember(_REPORTED, dict.fromkeys(troubles))
