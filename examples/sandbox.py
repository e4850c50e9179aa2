"""All that docs/getting-started.md needs around updatebot: a Gitea, the example's charts, and a stand-in for Slack."""

import contextlib
import secrets
import shutil
import signal
import socket

import click
import httpx

from examples import demo, gitea

SCOPES = "write:repository,write:issue,read:user,read:organization"


@click.command()
@click.option("--gitea-port", default=3000, show_default=True)
@click.option("--charts-port", default=8879, show_default=True, help="The example's files name this one.")
def main(gitea_port: int, charts_port: int) -> None:
    """Run until Ctrl-C, and print each Slack message. Nothing is kept."""
    program = shutil.which("gitea")
    if not program:
        raise click.ClickException("gitea is not on the PATH; docs/getting-started.md says how to install it")
    for port, option in ((gitea_port, "--gitea-port"), (charts_port, "--charts-port")):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            raise click.ClickException(f"port {port} is in use; stop what listens there, or give {option}")
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that Gitea ends with us.
        signal.signal(number, signal.default_int_handler)
    url, password = f"http://127.0.0.1:{gitea_port}", secrets.token_hex(8)
    with demo.serve(charts_port) as server, gitea.started(program, gitea_port) as (_, admin):
        account = f"--username demo --email demo@example.invalid --password {password}"
        admin(f"admin user create {account} --must-change-password=false")
        token = admin(f"admin user generate-access-token -u demo --scopes {SCOPES} --raw").split()[-1]
        repository = {"name": "gitops", "default_branch": "main"}
        httpx.post(
            f"{url}/api/v1/user/repos", json=repository, auth=("demo", password), trust_env=False, timeout=60
        ).raise_for_status()
        click.echo(f"Gitea is at {url}. Sign in as demo, with the password {password}.")
        click.echo("In a second terminal, set:\n")
        click.echo(f"export GITEA_TOKEN={token}")
        click.echo(f"export SLACK_WEBHOOK_URL=http://127.0.0.1:{charts_port}/slack")
        click.echo("\nSlack's messages appear here. Ctrl-C stops and deletes everything.")
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                click.echo(f"\n{server.messages.get()}")


if __name__ == "__main__":
    main()
