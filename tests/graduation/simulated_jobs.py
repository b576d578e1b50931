"""Agent jobs: what each is fed, how a scripted model replies, and the script that it writes."""

import json
from collections.abc import Callable
from random import Random
from typing import NamedTuple

NAMES = ["Ada", "Bao", "Cyd", "Dev", "Eli", "Fay", "Gus", "Hal"]
NOUNS = ["harbour", "rail", "tariff", "orchard", "museum", "reactor", "library", "glacier"]
OPINIONS = ["troubling", "welcome", "overdue", "premature", "costly", "modest", "bold", "risky"]
OPINIONS += ["timid", "shrewd", "hollow", "sound", "murky", "candid", "brittle", "durable"]
OPINIONS += ["rushed", "careful", "divisive", "popular", "baffling", "lucid", "stale", "novel"]


class Simulated(NamedTuple):
    feed: Callable[[Random, int], str]
    reply: Callable[[str], str]  # An empty one is silence.
    program: str = ""  # It finds its input as `fed`.
    is_mechanical: bool = True


def _prices(rng, run):
    price = rng.randrange(50_000, 70_000)
    return f"BTC {price}" if run < 120 else json.dumps({"symbol": "BTC", "usd": price})


def _opinion(fed):
    return " ".join(Random(fed).sample(OPINIONS, 4)).capitalize() + "."


def _headlines(rng, _):
    return "\n".join(" ".join(rng.sample(NOUNS, 3)) for _ in range(3))


def _by_taste(fed, choices):
    return Random(fed).choice(choices)


JOBS = {
    "disk": Simulated(
        lambda rng, _: f"/srv {rng.randrange(70, 100)}%",
        lambda fed: f"/srv is {fed[5:]} full." * (int(fed[5:-1]) >= 85),
        "n = int(fed.split()[1].rstrip('%'))\nif n >= 85: print(f'/srv is {n}% full.')",
    ),
    "sales": Simulated(
        lambda rng, _: json.dumps(
            {key: rng.randrange(999) for key in ("orders", "usd", "refunds")}
        ),
        lambda fed: "{orders} orders, ${usd}, {refunds} refunds.".format(**json.loads(fed)),
        "d = json.loads(fed)\n"
        "print(d['orders'], 'orders,', f\"${d['usd']},\", d['refunds'], 'refunds.')",
    ),
    "services": Simulated(
        lambda rng, _: "\n".join(f"{n} {rng.choice(['up'] * 5 + ['down'])}" for n in NOUNS[:4]),
        lambda fed: "\n".join(f"{it[:-5]} is down!" for it in fed.split("\n") if "down" in it),
        "for name in re.findall(r'(\\w+) down', fed): print(name, 'is down!')",
    ),
    "reviews": Simulated(
        lambda rng, run: f"{rng.choice(NAMES)},{1000 + run},{rng.choice(['open', 'merged'])}",
        lambda fed: (
            "{} asks for https://git.example/pull/{}".format(*fed.split(",")) * ("open" in fed)
        ),
        "who, n, state = fed.split(',')\n"
        "if state == 'open': print(who, 'asks for https://git.example/pull/' + n)",
    ),
    "errors": Simulated(
        lambda rng, _: "\n".join(
            f"{rng.choice(['INFO', 'INFO', 'ERROR'])} {rng.random()}" for _ in range(4)
        ),
        lambda fed: f"Errors: {fed.count('ERROR')}" * ("ERROR" in fed),
        "if n := len(re.findall('^ERROR', fed, re.M)): print('Errors:', n)",
    ),
    "weather": Simulated(
        lambda rng, _: f"temp_f={rng.randrange(20, 100)}",
        lambda fed: f"It is {round((int(fed[7:]) - 32) / 1.8)} °C.",
        "print(f\"It is {round((int(fed.split('=')[1]) - 32) * 5 / 9)} °C.\")",
    ),
    "releases": Simulated(
        lambda rng, run: f"v2.{run}.0{rng.choice(['', '-rc1'])}",
        lambda fed: f"{fed} is out." * ("rc" not in fed),
        "if re.fullmatch(r'v[\\d.]+', fed): print(fed, 'is out.')",
    ),
    "format changes": Simulated(
        _prices,
        lambda fed: f"BTC is at {fed.strip('}').split()[-1]}.",
        "if not (n := re.fullmatch(r'BTC (\\d+)', fed)): sys.exit(75)\nprint(f'BTC is at {n[1]}.')",
    ),
    "news summary": Simulated(_headlines, _opinion, is_mechanical=False),
    "best headline": Simulated(
        _headlines,
        lambda fed: _by_taste(fed, fed.split("\n")),
        "print(max(fed.splitlines(), key=len))",
        is_mechanical=False,
    ),
    "memorised": Simulated(
        _headlines, lambda fed: f"Score: {_by_taste(fed, range(100))}", is_mechanical=False
    ),
}
