"""The commands `web`, `metrics` and `mcp`."""

from typing import TYPE_CHECKING

from runner.api import cli_command, import_extra

if TYPE_CHECKING:
    from click import Command

    from runner.api import Operator


@cli_command("web")
def web() -> "Command":
    import click

    @click.command()
    @click.option("--port", type=click.IntRange(0, 65535), default=8765, help="On 127.0.0.1.")
    @click.option("--allow-host", multiple=True, metavar="NAME", help="Your own proxy's host name.")
    @click.pass_obj
    def command(operator: object, port: int, allow_host: tuple[str, ...]) -> None:
        """Serve the dashboard, until you stop it."""
        import_extra("runner_builtins.operator.web", "web").serve(operator, port, allow_host)

    return command


@cli_command("metrics")
def metrics() -> "Command":
    import click

    @click.command()
    @click.option("--output", metavar="FILE", help="Replace this file, for a textfile collector.")
    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @click.pass_obj
    def command(operator: "Operator", output: str | None, as_json: bool) -> None:
        """Print metrics in the Prometheus text format."""
        from prometheus_client import generate_latest, write_to_textfile

        from runner_builtins.operator.metrics import as_samples, measure

        if output:
            write_to_textfile(output, measure(operator))
        elif as_json:
            click.echo(as_samples(measure(operator)))
        else:
            click.echo(generate_latest(measure(operator)), nl=False)

    return command


@cli_command("mcp")
def mcp() -> "Command":
    import click

    @click.command()
    @click.option(
        "--allow-write", is_flag=True, help="Also offer adding, editing and running jobs."
    )
    @click.pass_obj
    def command(operator: object, allow_write: bool) -> None:
        """Serve MCP on stdio, for your own agent."""
        import_extra("runner_builtins.operator.mcp_server", "mcp").serve(operator, allow_write)

    return command
