"""`disk`: silent while a file system has room, failed while it has not."""

import os

from runner.api import Context, JobError, collector


@collector("disk")
def disk(
    ctx: Context,
    path: str | list[str] = "/",
    max_percent: float = 90,
    min_free_gb: float = 0,
    report: bool = False,
) -> str | None:
    """Fails when a file system runs out of space or inodes.

    path: A folder on each file system to check.
    max_percent: Fail when it is fuller than this.
    min_free_gb: Fail when less than this is free.
    report: Also send a message when all is well.
    """
    lines, breaches = [], []
    for folder in [path] if isinstance(path, str) else path:
        usage = os.statvfs(ctx.path(folder))
        # As `df` counts: what is reserved for root is not ours to fill.
        space = _percent(usage.f_blocks - usage.f_bfree, usage.f_bavail)
        inodes = _percent(usage.f_files - usage.f_ffree, usage.f_favail)
        free_gb = usage.f_bavail * usage.f_frsize / 1e9
        lines.append(f"{folder} is {space:.0f}% full, with {free_gb:.1f} GB free")
        if space > max_percent:
            breaches.append(f"{lines[-1]} (limit {max_percent:g}%)")
        elif free_gb < min_free_gb:
            breaches.append(f"{lines[-1]} (minimum {min_free_gb:g} GB)")
        elif inodes > max_percent:
            breaches.append(
                f"{folder} has used {inodes:.0f}% of its inodes (limit {max_percent:g}%)"
            )
    if breaches:
        raise JobError("; ".join(breaches), "check_failed")
    print(*lines, sep="\n")
    return "\n".join(lines) if report else None


def _percent(used: int, available: int) -> float:
    return 100 * used / (used + available) if used + available else 0
