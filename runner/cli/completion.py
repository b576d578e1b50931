"""`completion`."""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags and job names.

    \b
    bash, zsh:  eval "$(runner completion bash)"   in your shell's rc file
    fish:       runner completion fish > ~/.config/fish/completions/runner.fish
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(ctx.find_root().command, {}, "runner", "_RUNNER_COMPLETE").source())
