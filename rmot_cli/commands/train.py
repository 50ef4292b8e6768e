"""`rmot train`."""

import typer

from rmot_cli.commands import train_kalman, train_refer, train_refit

app = typer.Typer(
    no_args_is_help=True, help="Train a referrer, a Kalman filter or a refit of boxes."
)
app.command("refer")(train_refer.train_refer)
app.command("kalman")(train_kalman.train_kalman)
app.command("refit")(train_refit.train_refit)
