"""`{date}`, `{yesterday}`, `{time}` and `{job}`. Other braces, and `${VAR}`, stay as typed."""

import re
import zlib
from datetime import datetime, timedelta


def expand(text: str, job: str, slot: datetime, **more: str) -> str:
    if "{" not in text:
        return text
    values = {
        "date": slot.date().isoformat(),
        "yesterday": (slot.date() - timedelta(days=1)).isoformat(),
        "time": f"{slot:%H:%M}",
        "job": job,
        **more,
    }
    return re.sub(r"(?<!\$)\{(\w+)\}", lambda match: values.get(match[1], match[0]), text)


def expand_path(path: str, job: str, slot: datetime) -> str:
    return expand(path, slug(job), slot) if "{" in path else path


def slug(name: str) -> str:
    """A file name for a job. A name that had to change gets a checksum, to keep it distinct."""
    safe = re.sub(r"[^\w.-]+", "-", name)[:48].strip(".-")
    return name if safe == name else f"{safe or 'job'}-{zlib.crc32(name.encode()):08x}"
