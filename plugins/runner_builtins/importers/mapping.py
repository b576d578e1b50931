"""What the importers share: taking a job apart, and mapping schedules, models and routes."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Any
from zlib import crc32

from runner.api import Candidate
from runner_builtins.agents.endpoints import PROVIDERS

EVERY_TOOL = ["terminal", "file", "web"]
CHATS = ("telegram", "discord", "slack")
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_DEEPEST = 24  # With room for the levels that the registry puts around it.
_MOST_VALUES = 50_000
_PLACEHOLDER = re.compile(r"\$\{|\{\{|<.+>")
_IDS = {
    "telegram": r"(-?\d+|@\w{4,})(:\d+)?",
    "discord": r"user:\d+|\d+(:\d+)?",
    "slack": r"[CGDUW][A-Z0-9]{2,}(:\d+\.\d+)?",
}


def converted(
    raw: Any, place: str, convert: Callable[[Candidate, dict[str, Any]], None]
) -> Candidate:
    """`convert` pops the keys that it maps. What it leaves is kept."""
    if not isinstance(raw, dict):
        return Candidate(place, place, rejected="this is not a job")
    if _is_outsize(raw):
        label = raw["name"] if isinstance(raw.get("name"), str) else place
        return Candidate(place, label, rejected="it is too large, or nested too deeply")
    job = _without_blanks(raw)
    given = str(job.pop("id", "") or job.pop("jobId", ""))
    name = str(job.pop("name", "") or given or place)
    schedule = str(job.get("schedule") or job.get("cron")).encode(errors="replace")
    candidate = Candidate(given or f"{name.strip()} {crc32(schedule):08x}", name)
    if not truth(job.pop("enabled", True)):
        candidate.fields["enabled"] = False
    move(job, candidate, "description")
    try:
        convert(candidate, job)
    except Exception as error:  # One odd job must not stop the rest.
        candidate.rejected = f"it has an unexpected shape ({type(error).__name__}: {error})"
    candidate.unmapped |= _without_blanks(job)
    prompt = str(candidate.fields.get("prompt", ""))
    if found := re.search(r"\{\{ *[\w ]+\}\}", f"{prompt} {candidate.fields.get('command')}"):
        candidate.need("placeholder", f"nothing will fill in its {found[0]}")
    elif found := re.search(r"\$\{\w+\}", prompt):
        candidate.need("placeholder", f"nothing will fill in the {found[0]} in its prompt")
    if found := re.search(r"\{(date|yesterday|time|job)\}", prompt):
        candidate.notes.append(f"{found[0]} in its prompt will now be filled in")
    return candidate


def _is_outsize(job: dict[str, Any]) -> bool:
    """With YAML's aliases a few lines can hold themselves, or a billion values."""
    level: list[Any] = [job]
    room = _MOST_VALUES
    for _ in range(_DEEPEST):
        if any(isinstance(each, int) and each.bit_length() > 10_000 for each in level):
            return True  # Python refuses to print it.
        holders = [each for each in level if isinstance(each, dict | list | tuple | set)]
        if (room := room - sum(map(len, holders))) < 0:
            return True
        level = [value for each in holders for value in each]
        level += [value for each in holders if isinstance(each, dict) for value in each.values()]
    return bool(level)


def _without_blanks(value: dict[str, Any]) -> dict[str, Any]:
    kept = {str(key): _without_blanks(v) if isinstance(v, dict) else v for key, v in value.items()}
    return {key: v for key, v in kept.items() if v not in (None, {}) and (v != "" or key.isupper())}


def move(job: dict[str, Any], candidate: Candidate, *keys: str) -> None:
    candidate.fields |= {key: job.pop(key) for key in keys if key in job}


def truth(value: object) -> bool:
    return str(value).strip().lower() not in ("false", "0", "no", "off")


def as_list(value: Any) -> list[str]:
    items = value if isinstance(value, list) else str(value).split(",")
    return [text for item in items if (text := str(item).strip())]


def set_cron(candidate: Candidate, fields: list[str], *, days_are_or: bool) -> None:
    """Five fields, respelt where ours would otherwise mean something else or be refused."""
    fields = ["*" if field == "?" else field for field in fields]
    for place, (field, (low, high)) in enumerate(zip(fields, _RANGES, strict=False)):
        if (step := re.fullmatch(r"\*/(\d{1,9})", field)) and int(step[1]) > high - low + 1:
            # In a day field the * must stay, since it decides how the two days combine.
            fields[place] = f"*/{high - low + 1}" if place in (2, 4) else str(low)
            candidate.notes.append(f"{field} has only ever matched {low}, and is respelt")
    if days_are_or and len(fields) == 5 and "*" not in (fields[2], fields[4]):
        # In Debian's cron, a field that starts with * makes the two days combine with AND.
        fields[2], fields[4] = fields[2].replace("*", "1-31"), fields[4].replace("*", "0-6")
    candidate.fields["schedule"] = " ".join(fields)


def note_seconds(candidate: Candidate, seconds: str) -> None:
    if not seconds.isdigit():
        candidate.need("schedule", f'it ran at the seconds "{seconds}"; here it runs once a minute')
    elif int(seconds):
        candidate.notes.append(f"it starts on the minute, {int(seconds)} s earlier than before")


def set_interval(candidate: Candidate, minutes: float, anchor: datetime | None) -> None:
    schedule: dict[str, Any] = {
        "kind": "interval",
        "minutes": int(minutes) if minutes % 1 == 0 else minutes,
    }
    if anchor:
        schedule["anchor"] = _on_the_minute(candidate, anchor)
    else:
        candidate.notes.append("the source does not say when its interval began, so it may shift")
    candidate.fields["schedule"] = schedule


def set_once(candidate: Candidate, moment: datetime) -> None:
    candidate.fields["schedule"] = _on_the_minute(candidate, moment)
    if moment.timestamp() < time.time():
        candidate.skipped = f"its one time, {moment.isoformat(timespec='minutes')}, has passed"


def _on_the_minute(candidate: Candidate, moment: datetime) -> str:
    note_seconds(candidate, str(moment.second))
    return moment.replace(second=0, microsecond=0).isoformat()


def instant(value: Any, zone: tzinfo = UTC) -> datetime:
    """An ISO time, or milliseconds since the epoch."""
    if re.fullmatch(r"\d+(\.\d+)?", text := str(value).strip()):
        return datetime.fromtimestamp(float(text) / 1000, UTC)
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def variable_for(provider: str) -> str:
    """How the names of its variables start."""
    return provider.upper().replace("-", "_")


def model_name(candidate: Candidate, provider: str, name: str) -> str | None:
    provider = provider.strip().lower()
    if not (name and (provider in PROVIDERS or (provider and "base_url" in candidate.fields))):
        return None
    if _PLACEHOLDER.search(name):
        return None
    provider = re.sub(r"[^a-z0-9_-]", "-", provider)
    if provider in PROVIDERS and provider != "ollama":
        candidate.variables.add(f"{variable_for(provider)}_API_KEY")
    return f"{provider}:{name.strip()}"


def set_model(candidate: Candidate, provider: str, name: str) -> None:
    if model := model_name(candidate, provider, name):
        candidate.fields["model"] = model
    elif _PLACEHOLDER.search(name):
        candidate.unmapped["model"] = name
        candidate.need("model", f'nothing will fill in its model, "{name}"')
    elif name:
        candidate.unmapped["model"] = name = f"{provider}/{name}" if provider else name
        candidate.need("model", f'the model "{name}" is at no provider that is known here')
    else:
        candidate.need("model", "it uses a default model that the source does not name")


def add_route(candidate: Candidate, platform: str, address: str, field: str = "deliver") -> None:
    """An empty address is the platform's home channel."""
    platform, address = platform.strip().lower(), address.strip()
    if platform not in CHATS:
        trouble = f'there is no delivery for "{platform}" (apprise: may reach it)'
    elif _PLACEHOLDER.search(address):
        trouble = f'"{address}" is a placeholder'
    elif address and not re.fullmatch(_IDS[platform], address):
        trouble = f'{platform} needs an id in place of "{address}"'
    else:
        candidate.fields.setdefault(field, []).append(f"{platform}:{address}".rstrip(":"))
        candidate.variables.add(f"{platform.upper()}_BOT_TOKEN")
        candidate.variables.update([] if address else [f"{platform.upper()}_HOME_CHANNEL"])
        return
    candidate.unmapped.setdefault(field, []).append(f"{platform}:{address}".rstrip(":"))
    candidate.need(field, trouble)


def set_tools(candidate: Candidate, named: list[str] | None, ours: dict[str, str]) -> None:
    if named is None or {"*", "all"} & set(named):
        candidate.fields["enabled_toolsets"] = list(EVERY_TOOL)
        candidate.notes.append("it had every tool, so it gets terminal, file and web")
        return
    candidate.fields["enabled_toolsets"] = list(dict.fromkeys(ours[n] for n in named if n in ours))
    if missing := [name for name in named if name not in ours and name != "no_mcp"]:
        candidate.unmapped["tools"] = missing
        candidate.notes.append(f"there are no tools here for {', '.join(missing)}")
