import json


def bring_in(home, source, *flags, stdin=""):
    """Imports for real. Returns the report's entries and the registry's jobs, each by name."""
    report = json.loads(
        home.cli("import", str(source), "--write", "--json", *flags, stdin=stdin).stdout
    )
    assert home.json("validate")["valid"]
    jobs = json.loads(home.read("registry.json"))["jobs"]
    return {each["name"]: each for each in report["jobs"]}, {job["name"]: job for job in jobs}


def slots(home, job, count=3):
    planned = home.json("plan", job, "--from", "2030-01-07T00:00Z", "--until", "2030-03-01T00:00Z")
    return [each["slot"] for each in planned[:count]]


def notes(entry):
    return "\n".join(entry["notes"])
