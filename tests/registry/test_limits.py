"""Input past a limit is refused by name, within a small machine's memory."""

import random
import subprocess

import pytest

from runner.base import errors
from runner.features.pipelines.links import link_problems
from runner.model.job import Job


def within_a_gibibyte(home, *words):
    argv = ["sh", "-c", 'ulimit -v 1048576; exec "$@"', "sh", *home.argv[:4], *words]
    done = subprocess.run(argv, cwd=home.path, env=home.env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("element", ["{}", "[]", '""', "0"])
def test_ten_million_jobs_are_refused(home, element):
    home.write("registry.json", '{"jobs": [' + ",".join([element] * 10_000_000) + "]}")
    for command in ("tick", "validate"):
        assert "50,000 jobs" in within_a_gibibyte(home, command)


@pytest.mark.slow
def test_commas_in_a_text_are_no_values(home):
    home.add_job("a", command="true", description="," * 4_000_000)
    assert "0 errors" in within_a_gibibyte(home, "validate")


def test_a_huge_env_is_named_and_stops_only_the_jobs_that_need_it(home):
    with open(home.path / ".env", "wb") as file:
        file.truncate(2 << 30)
    home.add_job("a", command="true", secrets="TOKEN")
    home.add_job("b", command="true")
    assert ".env is larger than 1 MiB" in home.run("a")["reason"]
    assert home.run("b")["status"] == "ok"


def jobs_after(links):
    return {name: Job(name=name, timezone="UTC", after=tuple(links[name])) for name in links}


def test_many_unknown_names_do_not_each_search_all_jobs():
    errors._hint.cache_clear()
    jobs = jobs_after({f"job {n}": [f"gone {n}"] * (n < 300) for n in range(900)})
    assert len(list(link_problems(jobs))) == 300 and errors._hint.cache_info().misses == 10


def test_exactly_the_jobs_that_come_after_themselves_are_on_a_cycle():
    rng, names = random.Random(1), "abcdefgh"
    for _ in range(200):
        links = {name: rng.sample(names, rng.choice([0, 1, 1, 2])) for name in names}
        reach = {name: set(earlier) for name, earlier in links.items()}
        for _ in names:
            reach = {name: found.union(*map(reach.get, found)) for name, found in reach.items()}
        on_cycles = [name for name, _ in link_problems(jobs_after(links))]
        assert on_cycles == [name for name in names if name in reach[name]]
