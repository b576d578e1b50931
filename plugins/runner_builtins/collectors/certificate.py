"""`certificate`: silent while a TLS certificate is good, failed if it is invalid or expiring."""

from typing import Annotated

from msgspec import Meta

from runner.api import Context, Job, Problem, collector, hookimpl


@collector("certificate")
def certificate(
    ctx: Context,
    host: str,
    days: Annotated[float, Meta(ge=0)] = 14,
    ca_file: str | None = None,
    timeout: Annotated[float, Meta(gt=0)] = 20,
) -> None:
    """Fails when a host's TLS certificate is invalid or near expiry.

    host: A name, name:port or an https:// URL.
    days: Fail when fewer days than this are left.
    ca_file: A PEM file of the authorities to trust.
    timeout: The seconds to wait for an answer.
    """
    from runner_builtins.collectors.certificate_check import check

    check(ctx, host, days, ca_file, timeout)


@hookimpl
def runner_check_job(job: Job) -> list[Problem]:
    if job.fields.get("collector") != "certificate":
        return []
    from runner_builtins.collectors.checks import certificate_problems

    return certificate_problems(job.params)
