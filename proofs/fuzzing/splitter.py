"""The splitter, judged by the strict fakes of the chat services, on loopback."""

import re
from contextlib import ExitStack, contextmanager

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, promptly
from fuzzing.grammar import joined, mostly, one_of, roughly, spelt
from runner.base.home import Home
from runner.model.settings import Settings
from runner.plugins.loading import load_plugins
from runner.registry.targets import open_transport
from runner.secrets import Secrets
from runner.testing import ScratchHome
from support.any_text import FRAGMENTS, check_arrives_whole
from support.chats import CHATS

_SERVICES = ("telegram", "discord", "slack")
_WORD = one_of(*[spelt("w{}w", st.integers(0, 999))] * 3, st.sampled_from(FRAGMENTS))
_WORDS = joined(" ", _WORD, 1, 4)
_STYLES = ["{}", "**{}**", "*{}*", "`{}`", "~~{}~~", "***{}***", "[{}](https://e.example/a)"]
_STYLE = st.sampled_from([*_STYLES, '![{}](https://e.example/ "title")', "https://e.example/{}"])
_STYLED = st.builds(str.format, _STYLE, _WORDS)
_LINE = joined(" ", one_of(_STYLED, st.builds(str.format, _STYLE, _STYLED)), 1, 3)
_BLOCK = one_of(
    _LINE,
    spelt("{}{}", st.sampled_from(["> ", "- ", "1. ", "# ", "> - ", "- > ", "    "]), _LINE),
    spelt(
        "{0}{1}\n{2}\n{0}",
        st.sampled_from(["```", "````", "~~~"]),
        st.sampled_from(["", "python", "a b"]),
        joined("\n", _WORDS, 1, 8),
    ),
    spelt("| {} | b |\n|-|-|\n| {} | {} |", _WORD, _STYLED, _WORD),
)
_CASES = st.fixed_dictionaries(
    {
        "service": st.sampled_from(_SERVICES),
        "format": mostly("markdown", "text", odds=3),
        # A low limit puts a cut into every construct, with texts that stay short.
        "limit": one_of(None, st.integers(80, 200)),
        "text": roughly(one_of(joined("\n\n", _BLOCK, 1, 6), joined("\n", _BLOCK, 1, 6)), odds=2),
    }
)


@contextmanager
def _checker(folder):
    home, plugins = ScratchHome(folder / "home"), load_plugins(None)

    def check(case):
        fake, text = fakes[case["service"]], case["text"]
        secrets = Secrets(Home(home.path), Settings(), fake.env)
        target = CHATS[case["service"]][1].format(fake)
        transport = open_transport(target, plugins, Settings(), secrets)
        # No link can be cut, so one with a long URL needs the real limit.
        if case["limit"] and len(text) < 1000 and not re.search(r"\]\(\S{40}", text):
            transport.longest, transport.takes_files = case["limit"], False
        transport.split = promptly()(transport.split)
        fake.refused.clear()
        check_arrives_whole(home, fake, transport, text, case["format"])
        for part in fake.messages:
            assert len(part.raw) <= transport.longest, "a part is over the limit"
            if case["service"] == "discord" or part.payload.get("mrkdwn"):
                fences = [line for line in part.raw.split("\n") if line.startswith("```")]
                assert len(fences) % 2 == 0, "a fence is left open"
        return True

    with ExitStack() as running:
        fakes = {name: running.enter_context(CHATS[name][0]()) for name in _SERVICES}
        yield check


FUZZERS = {"splitter": Fuzzer(_CASES, _checker)}
