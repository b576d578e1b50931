"""What every delivery that crosses the network must do."""

import pytest

from support.chats import CHATS, EVERY_REMOTE, SERVICES, reporting, statuses, texts
from support.helpers import at, lines


def for_each(names, slow=("apprise", "discord webhook", "slack webhook")):
    """`make test` gives the chats' second ways in, and Apprise, only the first test."""
    cases = [pytest.param(name, marks=[pytest.mark.slow] * (name in slow)) for name in names]
    return pytest.mark.parametrize("service", cases, indirect=True)


def test_the_contract_covers_every_built_in_but_file(home):
    provided = [each for plugin in home.json("plugins") for each in plugin["provides"]]
    deliveries = {each["name"] for each in provided if each["kind"] == "delivery"}
    assert deliveries - {"file"} == {name.split()[0] for name in EVERY_REMOTE}


@for_each(EVERY_REMOTE, slow=())
def test_script_text_arrives_literally(home, service):
    text = (
        "# 1. *a* __init__.py `x` <b>&amp; [y](z) ~~é~~ 日本 🙂 \\n\n> q\n- https://a.example/b_c_d"
    )
    reporting(home, text, service.target)
    home.tick(at("08:00"))
    [message] = service.messages
    assert (message.text, message.styles) == (text, [])
    assert (message.chat, message.thread) == (service.chat, service.expected_thread)
    assert statuses(home) == ["sent"]


@for_each(EVERY_REMOTE)
def test_only_the_failing_target_is_resent_and_the_job_does_not_run_again(home, service):
    second = service.server_error() if service.name == "apprise" else service.ok_false()
    service.faults += [service.server_error(), second]
    reporting(home, "news", [service.target, "file:out"])
    seen = []
    for clock in ("08:00", "08:01", "08:01:30", "08:03"):
        home.tick(at(clock))
        seen += [(each["status"], each["attempts"]) for each in home.history()[0]["deliveries"][:1]]
    assert seen == [("pending", 1), ("pending", 2), ("pending", 2), ("sent", 3)]
    assert (texts(service), lines(home, "out"), lines(home, "ran")) == (["news"], ["news"], [""])


@for_each(SERVICES)
@pytest.mark.slow
def test_a_refused_message_is_dead_reported_and_can_be_redirected(home, service):
    service.fault_for = lambda _: service.bad_request()
    reporting(home, "news", service.target, {"alert": "file:alerts"})
    home.tick(at("08:00"))
    home.tick(at("09:00"))
    [entry] = home.history()
    assert (entry["status"], statuses(home), len(service.requests)) == ("ok", ["dead"], 1)
    assert home.read("alerts").count("was not delivered") == 1

    [dead] = home.json("outbox")
    home.cli("outbox", "retry", str(dead["id"]), "--to", "file:out")
    assert (lines(home, "out"), home.json("outbox"), lines(home, "ran")) == (["news"], [], [""])


@for_each(CHATS)
@pytest.mark.parametrize("wait", [pytest.param(0.3, marks=pytest.mark.slow), 120])
def test_a_rate_limit_is_waited_out_and_sending_resumes_at_its_part(home, service, wait):
    size = 1900 if "discord" in service.name else 3900
    parts = [str(number) * size for number in range(5)]
    service.faults += [None, None, service.rate_limited(wait)]
    reporting(home, "\n".join(parts), service.target)
    home.tick(at("08:00"))
    if wait == 120:
        home.tick(at("08:01:50"))
        assert (texts(service), statuses(home)) == (parts[:2], ["pending"])
        home.tick(at("08:03"))
    else:
        assert service.messages[2].at - service.messages[1].at >= wait
    assert (texts(service), statuses(home)) == (parts, ["sent"])


@for_each(SERVICES, slow=SERVICES.keys())  # Each takes three real timeouts.
def test_a_stall_is_unconfirmed_and_resent_a_bounded_number_of_times(home, service):
    service.fault_for = lambda _: service.accept_then_stall()
    reporting(home, "news", service.target, {"send_timeout": 0.3}, alert=False)
    [delivery] = home.tick(at("08:00"))[0]["deliveries"]
    assert delivery["status"] == "pending" and "unconfirmed" in delivery["error"]
    for clock in ("09:00", "10:00", "11:00"):
        home.tick(at(clock))
    assert (len(service.requests), statuses(home)) == (3, ["dead"])
    assert len(service.messages) == (1 if service.name == "discord" else 3)


@for_each(CHATS)
def test_long_markdown_is_split_into_parts_that_stand_alone(home, service):
    prose = [
        f"Line {n}: a_b, Vec<String> and [link {n}](https://e.example/{n})." for n in range(50)
    ]
    code = [f"let value_{n}: Vec<String> = a_b * {n};" for n in range(170)]
    markdown = "\n".join([*prose, "```rust", *code, "```", "**The end**"])
    assert len(markdown) > 9000
    reporting(home, markdown, service.target, format="markdown")
    home.tick(at("08:00"))

    messages = service.messages
    assert len(messages) > 2 and {each.thread for each in messages} == {service.expected_thread}
    styles = [(kind, text.strip("\n")) for each in messages for kind, text in each.styles]
    assert "\n".join(text for kind, text in styles if kind == "pre").split("\n") == code
    assert [style for style in styles if style[0] != "pre"] == [("bold", "The end")]
    assert [url for each in messages for url in each.links] == [
        f"https://e.example/{n}" for n in range(50)
    ]
    assert "".join(texts(service)).count("a_b, Vec<String> and link") == 50


@pytest.mark.slow
@for_each(EVERY_REMOTE)
def test_5000_emoji_all_arrive(home, service):
    reporting(home, "🙂" * 5000, service.target)
    home.tick(at("08:00"))
    assert "".join(texts(service)) == "🙂" * 5000


@for_each(CHATS)
@pytest.mark.parametrize("format", ["text", "markdown"])
def test_nobody_is_pinged(home, service, format):
    text = "**x** @everyone @here <@&123456789012345678> <@U0123ABCD> <!channel> @some_user"
    text += " [a](tg://user?id=1) [b](!channel) @**split**_name"
    reporting(home, text, service.target, format=format)
    home.tick(at("08:00"))
    [message] = service.messages
    assert message.pings == [] and "<!channel> @some_user" in message.text


@for_each(CHATS)
def test_only_the_ids_in_mentions_are_pinged(home, service):
    form, allowed, other = {
        "telegram": ("{}", "@on_call", "@the_boss"),
        "discord": ("<@{}>", "111111111111111111", "222222222222222222"),
        "slack": ("<@{}>", "U0ONCALL11", "U0THEBOSS1"),
    }[service.name.split()[0]]
    text = f"{form.format(allowed)} {form.format(other)} @everyone"
    reporting(home, text, service.target, mentions=[allowed])
    home.tick(at("08:00"))
    assert service.messages[0].pings == [allowed]


@pytest.mark.slow
@for_each(CHATS)
def test_a_very_long_output_arrives_as_an_excerpt_and_a_file_or_else_whole(home, service):
    text = "\n".join(f"line {number}" for number in range(5000))
    reporting(home, text, service.target)
    home.tick(at("08:00"))
    if service.name == "slack webhook":
        assert "\n".join(texts(service)) == text
    else:
        excerpt, file = service.messages
        assert excerpt.text.startswith("line 0\n") and excerpt.text.endswith("is attached.")
        assert (file.files, file.thread) == ({"output.txt": text.encode()}, service.thread)


@pytest.mark.slow
@for_each(EVERY_REMOTE)
def test_a_file_is_attached_as_it_was_when_the_run_ended(home, service):
    service.faults.append(service.server_error())
    home.write("state/chart.png", b"\x89PNG\0first")
    reporting(home, "Today\nMEDIA:state/chart.png", service.target)
    home.tick(at("08:00"))
    home.write("state/chart.png", "second")
    home.tick(at("08:01"))
    if service.name == "slack webhook":
        assert texts(service) == ["Today\n[not attached here: chart.png]"]
    else:
        assert texts(service)[0] == "Today"
        assert service.messages[-1].files == {"chart.png": b"\x89PNG\0first"}


@for_each(EVERY_REMOTE)
def test_no_secret_is_sent_or_stored_even_from_a_failed_request(home, service):
    secret = "s3cret-across-the-split-0123456789"
    home.write(".env", home.read(".env") + f"API_KEY={secret}\n")
    service.faults += [
        lambda request, _: (500, {}, f"no {request.path}".encode()),
        service.hang_up(),
    ]
    command = "cat output; cat .env >&2"
    reporting(home, f"{'x' * 1990}{secret}" * 2 + secret, service.target, command=command)
    for clock in ("08:00", "08:01", "08:03"):
        home.tick(at(clock))
        files = [file.read_bytes() for file in (home.path / "var").rglob("*") if file.is_file()]
        stored = b"".join(files).decode(errors="replace") + "".join(texts(service))
        hook_token = service.webhook_url.split("/")[-1] if "HOOK" in service.target else secret
        for hidden in (secret[:12], secret[-12:], getattr(service, "token", secret), hook_token):
            assert hidden not in stored
    assert statuses(home) == ["sent"]


@for_each(CHATS)
def test_without_its_secret_a_message_waits_and_goes_when_it_is_added(home, service):
    env = home.read(".env")
    home.write(".env", "")
    reporting(home, "news", service.target)
    assert "is not set" in home.cli("validate").stdout
    home.tick(at("08:00"))
    home.tick(at("07:00", "2030-01-08"))
    [delivery] = home.history()[0]["deliveries"]
    assert (delivery["status"], delivery["attempts"]) == ("pending", 0)
    home.write(".env", env)
    home.tick(at("07:01", "2030-01-08"))
    assert texts(service) == ["news"]


@for_each(EVERY_REMOTE)
def test_doctor_posts_nothing(home, service):
    reporting(home, "news", service.target)
    checks = home.json("doctor", exits=None)["checks"]
    [status] = [check["status"] for check in checks if check["check"] == "target"]
    can_be_asked = service.name in CHATS and service.name != "slack webhook"
    assert (status, service.messages) == ("ok" if can_be_asked else "note", [])
