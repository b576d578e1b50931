"""Pings, the heartbeat and `doctor`."""

from urllib.parse import urlsplit

import pytest

from support.chats import connect
from support.helpers import WITH_A_FULL_DISK, at, lines, python, wait_until


def answer_all(site):
    site.answer = lambda _: (200, {}, b"OK")


def test_pings_pair_one_start_with_the_final_outcome(home, site):
    answer_all(site)
    home.write(".env", f"CHECK={site.url}/uuid")
    home.add_job("a", schedule="0 * * * *", command="[ -e fine ]", retries=1, ping_url="${CHECK}")
    home.tick(at("08:00"))
    home.tick(at("08:02"))
    home.write("fine", "")
    home.run("a", "--no-deliver")
    home.tick(at("09:00"))
    urls = [urlsplit(request.path) for request in site.requests]
    assert [url.path for url in urls] == ["/uuid/start", "/uuid/fail", "/uuid/start", "/uuid"]
    assert urls[0].query == urls[1].query != urls[2].query == urls[3].query


def test_a_stalled_ping_delays_no_job(home, site):
    site.answer = site.stall
    jobs = [{"name": name, "schedule": "0 8 * * *", "command": "echo >> ran"} for name in "ab"]
    settings = {"max_parallel": 1, "send_timeout": 600}
    home.write_registry(jobs, defaults={"ping_url": site.url}, settings=settings)
    home.tick(at("08:00"), wait=False)
    assert wait_until(lambda: len(lines(home, "ran")) == 2 and site.requests)


def test_the_heartbeat_comes_every_five_minutes_and_only_from_a_healthy_tick(home, site):
    answer_all(site)
    home.write_registry([], settings={"heartbeat_url": site.url})
    beats = []
    for clock in ("08:00", "08:04", "08:05"):
        home.tick(at(clock))
        beats.append(len(site.requests))
    assert python(home, WITH_A_FULL_DISK, "tick", "--wait", "--now", at("08:10")).returncode == 1
    home.write("registry.json", "{")
    home.cli("tick", "--wait", "--now", at("08:11"), exits=1)
    assert [*beats, len(site.requests)] == [1, 1, 2, 2]


def findings(home):
    checks = home.json("doctor", exits=None)["checks"]
    return "\n".join(f"{each['status']} {each['check']}: {each['message']}" for each in checks)


def test_doctor_passes_a_sound_home(home, telegram):
    home.write_registry(
        [{"name": "a", "command": "true"}], settings={"alert": f"telegram:{telegram.chat}"}
    )
    assert "no tick has ever arrived" in home.cli("doctor", exits=1).stdout
    home.cli("tick")
    assert {each["status"] for each in home.json("doctor")["checks"]} == {"ok", "note"}


def test_doctor_finds_what_would_fail_under_cron(home, telegram, slack):
    connect(home, slack, SLACK_BOT_TOKEN="xoxb-wrong-token")
    home.env["API_KEY"] = "only in this shell"
    home.write("scripts/a.rb", "#!/no/such/ruby")
    home.add_job("secret", command="true", secrets=["API_KEY"])
    home.add_job("ruby", script="a.rb")
    home.add_job("chats", command="true", deliver=["telegram:-100999", f"slack:{slack.chat}"])
    home.tick(at("08:00", "2020-01-01"))
    said = findings(home)
    for words in (
        "error ticks",
        "cron will not",
        "/no/such/ruby",
        "chat not found",
        "invalid_auth",
    ):
        assert words in said
    assert "failures of secret, ruby reach nobody" in said


def test_doctor_lists_the_chats_that_the_bot_can_see(home, telegram):
    chat = {"id": -1005, "type": "supergroup", "title": "Ops"}
    message = {"chat": chat, "is_topic_message": True, "message_thread_id": 42}
    telegram.updates.append({"update_id": 1, "message": message})
    assert 'telegram:-1005:42 is the supergroup chat "Ops"' in findings(home)
    assert telegram.updates


@pytest.mark.slow
@pytest.mark.parametrize(
    ("said", "ping_is_under"), [("OK (not found)", "attention"), ("OK (rate limited)", "notes")]
)
def test_a_ping_that_the_monitor_ignored_shows_until_one_counts(home, site, said, ping_is_under):
    site.answer = lambda _: (200, {}, said.encode())
    job = {"name": "a", "schedule": "* * * * *", "command": "true", "ping_url": site.url}
    home.write_registry([job], settings={"heartbeat_url": site.url})
    home.tick(at("08:00"))
    status = home.json("status", exits=1)
    assert any("heartbeat" in line and said in line for line in status["attention"])
    assert any('ping of "a"' in line and said in line for line in status[ping_is_under])
    answer_all(site)
    home.tick(at("08:01"))
    assert said not in home.cli("status", exits=None).stdout
