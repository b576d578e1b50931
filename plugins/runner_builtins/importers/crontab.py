"""Crontabs, as Debian's cron reads them."""

import os
import pwd
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from runner.api import Candidate, Source
from runner_builtins.importers.mapping import set_cron

_VARIABLE = re.compile(r"""([A-Za-z_]\w*)\s*=\s*(?:"(.*)"|'(.*)'|(.*))""")
_ENTRY = re.compile(r"(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(\S.*)")
_SERVICE_USERS = ("root", "www-data", "nobody", "postgres", "mysql", "apache", "nginx", "backup")
_DISCARDS_OUTPUT = re.compile(r"(>\s*\S+\s+2>&1|&>>?\s*\S+)\s*$")
_GLANCE = 1000  # How much of a command is searched: the time grows with the square of it.


def read(source: Source, has_users: bool | None = None) -> Iterator[Candidate]:
    lines = list(enumerate(source.text.split("\n"), 1))
    entries = [found for _, line in lines if (found := _ENTRY.fullmatch(line.strip()))]
    doubt = None
    if has_users is None:
        has_users, doubt = _has_users([entry[2] for entry in entries])
    variables: dict[str, str] = {}
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if variable := _VARIABLE.fullmatch(line.strip()):
            variables[variable[1]] = variable[2] or variable[3] or variable[4] or ""
        elif entry := _ENTRY.fullmatch(line.strip()):
            candidate = _convert(source, entry[1].split(), entry[2], has_users, dict(variables))
            if doubt:
                candidate.need("user", doubt)
            yield candidate
        else:
            place, column = f"line {number}", len(line) - len(line.lstrip()) + 1
            cause = f"{place}, column {column}: expected five time fields and a command"
            yield Candidate(place, place, rejected=cause)


def _has_users(rests: list[str]) -> tuple[bool, str | None]:
    """Nothing in a crontab says so but what its sixth column looks like."""
    columns = [rest.split() for rest in rests]
    sixths = {words[0] for words in columns}
    names = {name for name in sixths if re.fullmatch(r"[a-z_][\w.-]*", name)}
    names = {
        name for name in names if name not in ("cd", "source", "export") and not shutil.which(name)
    }
    users = {name for name in names if _account(name) or name in _SERVICE_USERS}
    if users and names == sixths:
        return True, None
    then_a_program = all(
        words[1:] and (words[1][0] == "/" or shutil.which(words[1])) for words in columns
    )
    if users or (names and names == sixths and then_a_program):
        flags = "--from user-crontab or --from system-crontab"
        return False, f'"{min(users or names)}" may be a program or a user; give {flags}'
    return False, None


def _convert(
    source: Source, times: list[str], rest: str, has_users: bool, variables: dict[str, str]
) -> Candidate:
    identity = [*times, *rest.split(), *(variables.get(name, "") for name in ("HOME", "CRON_TZ"))]
    source_id = f"{crc32(' '.join(identity).encode()):08x}"
    user, rest = [*rest.split(maxsplit=1), ""][:2] if has_users else (None, rest)
    line, *stdin = (part.replace(r"\%", "%") for part in re.split(r"(?<!\\)%", rest))
    candidate = Candidate(source_id, _name_for(line[:_GLANCE]))
    if re.search(r"\brunner'? (--home .+ )?tick\b", line[:_GLANCE]):
        candidate.skipped = "it is tickrunner's own tick"
    set_cron(candidate, times, days_are_or=False)

    shell = variables.get("SHELL", "/bin/sh")
    command: str | list[str] = line if shell == "/bin/sh" else [shell, "-c", line]
    if stdin:
        text = "\n".join(stdin).removesuffix("\n") + "\n"
        command = f"printf %s {shlex.quote(text)} | {shlex.join([shell, '-c', line])}"
        candidate.notes.append("as in cron, what follows its % is its input, not its command")
    usual_zone = source.timezone or source.host_zone
    zone = variables.pop("CRON_TZ", None) or usual_zone
    if zone != usual_zone and times != ["@reboot"]:
        candidate.notes.append(
            f"it runs in {zone}, as CRON_TZ says; Debian's and Ubuntu's cron ignore CRON_TZ, "
            f"so if it ran under one of them, set its timezone to {usual_zone} to keep its times"
        )
    mail = variables.pop("MAILTO", "")
    candidate.fields |= {"timezone": zone, "command": command, "no_agent": True, "env": variables}
    candidate.fields |= {"workdir": variables.get("HOME", "~"), "timeout": "forever"}
    candidate.fields |= (
        {"max_late": 0, "silence": "never"} if times != ["@reboot"] else {"silence": "never"}
    )

    candidate.wants_route = not _DISCARDS_OUTPUT.search(line[-_GLANCE:])
    if mail and candidate.wants_route:
        candidate.unmapped["MAILTO"] = mail
        candidate.need("deliver", f"cron mailed its output to {mail} (apprise:mailto:// can)")
    account = _account(user) if user else None
    if user and not (account and account.pw_uid == os.geteuid()):
        candidate.unmapped["user"] = user
        candidate.need(
            "user", f"it ran as {user}; import it as that user, or resume it as yourself"
        )
    return candidate


def _account(name: str) -> pwd.struct_passwd | None:
    with suppress(KeyError):
        return pwd.getpwnam(name)
    return None


def _name_for(line: str) -> str:
    """The first script that the line names, or else its first words."""
    line = re.sub(r"^(cd \S+ *(&&|;) *|\w+=\S* +)+", "", line)
    script = re.search(r"([\w-]+)\.(sh|py|php|rb|js|pl)\b", line)
    words = re.match(r"\S*?([\w.-]+(?: [a-z]\w{0,11}\b){0,2})(?:\s|$)", line)
    return script[1] if script else words[1] if words else "cron"
