import json
import re

import pytest

from compatibility.offered import COMMANDS, all_commands, command_of, offered, pinned
from compatibility.stored_homes import STORED, VERSIONS, answers, restore
from runner.ledger.schema import MIGRATIONS
from support.chats import connect
from support.helpers import at, lines, slow, sql, wait_until

every_version = pytest.mark.parametrize("version", [VERSIONS[0], *slow(*VERSIONS[1:])])


@pytest.mark.slow
def test_what_was_offered_still_is(home):
    now = offered(home)
    assert sorted(pinned() - now) == [], "programs were written against these"
    assert sorted(now - pinned()) == [], "run `make pin`"


@pytest.mark.slow
def test_every_command_that_prints_json_is_pinned():
    printing = {
        n for n, each in all_commands().items() if "as_json" in (p.name for p in each.params)
    }
    assert printing - set(map(command_of, COMMANDS)) == {"schema"}  # Pinned as fields.


def test_every_version_of_the_ledger_has_a_stored_home():
    assert list(range(1, len(MIGRATIONS) + 1)) == VERSIONS, "run `make store`"


def as_far_as(then, now):
    """`now` without the keys that were added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


@every_version
def test_a_stored_home_gives_the_same_answers(home, version):
    restore(home, version)
    then = json.loads((STORED / f"{version}/answers.json").read_text())
    assert all(then.values()) and as_far_as(then, answers(home)) == then


@every_version
def test_a_stored_ledger_comes_to_the_tables_of_a_new_one(home, version):
    home.tick(at("09:00"))
    tables = "SELECT type, name, sql FROM sqlite_schema ORDER BY name"
    new = sql(home, tables)
    restore(home, version)
    home.history()
    assert sql(home, tables) == new, "a released migration was edited"


@every_version
def test_a_stored_home_goes_on_where_it_stopped(home, version, receiver, telegram):
    restore(home, version)
    home.write("mended", "")
    connect(home, receiver, HOOK=f"{receiver.url}/hook")
    assert home.tick(at("08:02")) == []
    assert [(each.text, each.files) for each in receiver.messages] == [
        ("held", {"x": b"data\n"})
    ] * 2
    [second_half] = [each.text.split() for each in telegram.messages]
    assert second_half[0] != "1" and second_half[-1] == "1500"
    assert home.history("orphan")[0]["status"] == "interrupted"
    assert home.history("abroad")[0]["reason_code"] == "no_worker"

    entries = {entry["job"]: entry for entry in home.tick(at("09:00"))}
    assert entries["steady"]["reason_code"] == "unchanged"
    assert not entries.keys() & {"twice", "paused", "gone"}
    assert [line for line in lines(home, "state/out") if "count " in line][-2:] == ["count 3 ✓"] * 2
    assert any("🟢" in line and "broken" in line for line in lines(home, "state/alerts"))

    home.tick(at("10:01"))
    retried = home.history("retrying")[-1]
    assert (retried["status"], retried["attempt"]) == ("ok", 2)


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_stored_homes_approvals_events_digests_and_held_messages_go_on(home, version):
    restore(home, version)
    home.tick(at("08:02"))
    assert home.json("trigger", "hooked", "--key", "first")["duplicate"]
    assert not {"draft", "later"} & {*lines(home, "state/out")}
    [waiting] = home.json("approvals")
    home.cli("approve", str(waiting["id"]))
    home.tick(at("09:00"))
    home.tick(at("09:31"))
    wait_until(lambda: {"draft", "later"} <= {*lines(home, "state/out")})
    assert [lines(home, "state/out").count(each) for each in ("draft", "later")] == [1, 1]
    assert re.findall(r"count \d", home.read("state/digest"))[:2] == ["count 1", "count 2"]


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS[2:])
def test_a_stored_homes_script_still_answers_for_its_model(home, version):
    restore(home, version)
    home.write("state/fed", "/srv 99%")
    assert home.run("disk")["output"] == "/srv is 99% full."
    assert home.json("show", "disk")["facts"]["graduation"]["saved"]["runs"] == 2
