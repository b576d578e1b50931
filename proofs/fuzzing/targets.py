"""Delivery targets. They are read and shown, and nothing is sent to them."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, check_refusal, promptly
from fuzzing.grammar import damaged, joined, mostly, one_of, roughly, spelt
from runner.plugins.loading import load_plugins
from runner.registry.targets import resolve_targets, split_target
from runner.secrets import hide_credentials

_CHANNELS = {"ops": ("telegram:5", "file:out")}
_MARK = "Zq7"  # Only credentials hold it, so any piece of one that shows is noticed.
_PASSWORD = joined(_MARK, st.sampled_from(["", *"a:@!$.+=~é℀[", "%40"]), 2, 4)
_TOKEN = st.sampled_from([_MARK * 8, f"{_MARK * 4}-_{_MARK * 4}", f"123456:{_MARK * 12}"])
_PARAMETER = spelt(
    "{}={}",
    st.sampled_from(["token", "pass", "password", "apikey", "api_key", "secret"]),
    one_of(_PASSWORD, _TOKEN),
)
_HOST = st.sampled_from(["e.example", "127.0.0.1:9", "[::1]", "é.example", "e.example:"])
_URL = spelt(
    "{}://{}{}{}{}",
    mostly(st.sampled_from(["https", "http", "HTTPS"]), st.sampled_from(["json", "mailto"])),
    one_of(
        "",
        spelt("{}:{}@", st.sampled_from(["me", "", "me@e.example"]), _PASSWORD),
        spelt("{}@", _TOKEN),
    ),
    mostly(_HOST, st.sampled_from(["", ":80", "[::1", "e.example:port", "e.example:99999"])),
    one_of("", "/hook", "/${X}", spelt("/api/webhooks/12/{}", _TOKEN)),
    one_of("", "?thread_id=7", spelt("?{}", _PARAMETER), spelt("?a=b&{}&c=d", _PARAMETER)),
)
_KIND = st.sampled_from(["webhook:", "discord:", "slack:", "apprise:", " Webhook : ", "", "hook "])
_PLAIN = st.sampled_from(
    [
        *("local", "ops", "telegram", "telegram:-100123:7", "telegram:@channel", "discord:12:34"),
        *("discord:user:12", "slack:C0123ABCD9:1.2", "file:state/{date}.md", "webhook:${HOOK}"),
        *("webhook:https://me:pw@e.example:8/a?b=c", "apprise:json://e.example/a"),
    ]
)
_TARGETS = one_of(spelt("{}{}", _KIND, _URL), roughly(_PLAIN, odds=1), damaged(_PLAIN))


@contextmanager
def _checker(_folder):
    plugins = load_plugins(None)

    @promptly()
    def check(written):
        try:
            targets = resolve_targets([written], _CHANNELS, plugins)
        except ValueError as error:
            assert _MARK.lower() not in str(error).lower(), f"the refusal shows a secret: {error}"
            return check_refusal(error, ValueError)

        assert resolve_targets(targets, {}, plugins) == targets, "it changes when read again"
        for target in targets:
            shown, (kind, address) = hide_credentials(target), split_target(target)
            assert _MARK not in shown, f"a credential shows in {shown}"
            assert shown.startswith(kind), f"{shown} no longer says what it is"
            if kind != "apprise" and address.startswith("http") and "${" not in address:
                parts = urlsplit(address)
                if kind != "file":  # `port` raises if it is no number.
                    assert parts.hostname and parts.port != 0, "it has no usable host and port"
        return True

    yield check


FUZZERS = {"targets": Fuzzer(_TARGETS, _checker)}
