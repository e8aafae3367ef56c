"""The commands. Each imports its own dependencies when it runs, so that start-up is fast."""

import gc
import json
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from reelguard.errors import ReelguardError
from reelguard.process.extras import require_torch
from reelguard.settings import Settings, load_settings
from reelguard_app.cli import admin
from reelguard_app.cli.admin import DataDir


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """An expected error in any command is one line, and exit status 2."""
        try:
            return super().invoke(ctx)
        except (ReelguardError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(2) from None


cli = typer.Typer(
    cls=_Commands,
    help="Self-hosted video moderation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.add_typer(admin.keys, name="keys")
cli.add_typer(admin.models, name="models")
cli.command()(admin.migrate)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"reelguard {version('reelguard')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, help="Show the version.")


@cli.callback()
def options(_: Annotated[bool, _VERSION] = False) -> None:
    pass


_MODEL_HELP = "A bundle, or a timm classifier's folder or hub name. Repeatable."
Models = Annotated[list[str] | None, typer.Option("--model", help=_MODEL_HELP)]
Nudity = Annotated[bool | None, typer.Option(help="Whether NudeNet runs.", show_default="on")]
_DATA = typer.Argument(help="A folder for each class, or a CSV of path, label, group.")
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="Change the recipe, as in size=112. Repeatable.")
]
FromScratch = Annotated[bool, typer.Option("--from-scratch", help="Use no pretrained weights.")]
Weights = Annotated[Path | None, typer.Option(help="A folder of pretrained weights.")]
Backbones = Annotated[Path | None, typer.Option(help="Reuse this bundle's stream networks.")]
CacheDir = Annotated[Path | None, typer.Option(show_default="~/.cache/reelguard")]


@cli.command()
def serve(
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: DataDir = None,
    models: Models = None,
    nudity: Nudity = None,
) -> None:
    """Run the API and its workers. The first start writes a key to admin.key in the data folder."""
    from reelguard_app.cli.serve import serve

    serve(_detector_settings(models, nudity, host=host, port=port, data_dir=data_dir))


@cli.command()
def worker(
    concurrency: Annotated[int | None, typer.Option(help="Jobs at once.")] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu or cuda.")] = None,
    data_dir: DataDir = None,
    models: Models = None,
    nudity: Nudity = None,
) -> None:
    """Run jobs as a Celery worker. On SIGTERM it finishes those that it has, then exits."""
    from reelguard_app.cli.worker import run_worker

    options = {"workers": concurrency, "device": device, "data_dir": data_dir}
    run_worker(_detector_settings(models, nudity, **options))


@cli.command()
def scan(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Files or folders.", readable=False)
    ],
    policy: Annotated[
        str, typer.Option(help="default, strict, anatomy, school or a TOML file.")
    ] = "default",
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON for each file.")] = False,
    models: Models = None,
    nudity: Nudity = None,
) -> None:
    """Judge videos with no server. Exit status: 0 all safe, 1 any not safe, 3 any unreadable."""
    # The garbage collector would only rescan the modules, as they load and at exit.
    gc.disable()
    from reelguard.models.schemas import catalogue_of_folders
    from reelguard.policies.loading import load_policy
    from reelguard_app.cli.scan import scan

    gc.freeze()
    gc.enable()
    settings = _detector_settings(models, nudity)
    chosen = load_policy(policy, catalogue_of_folders(settings))
    raise typer.Exit(scan(paths, chosen, settings, as_json))


@cli.command()
def submit(
    source: Annotated[
        Path, typer.Argument(help="A folder, or a CSV of url, external_id, policy; - reads it in.")
    ],
    server: Annotated[str, typer.Option(envvar="REELGUARD_SERVER")] = "http://127.0.0.1:8000",
    key_file: Annotated[
        Path | None, typer.Option(help="Holds the API key. Or set REELGUARD_KEY.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The CSV of outcomes.")] = Path("outcomes.csv"),
    policy: Annotated[str, typer.Option(help="For rows that name none.")] = "default",
    collection: Annotated[str | None, typer.Option(help="For rows that name none.")] = None,
    video_column: Annotated[
        str | None, typer.Option(help="The heading of the CSV's videos, where that is unclear.")
    ] = None,
    in_flight: Annotated[int, typer.Option(min=1, max=256, help="Jobs at once.")] = 16,
) -> None:
    """Send a back catalogue at low priority. After an interruption, the same command resumes."""
    from reelguard_app.cli.back_catalogue import list_items
    from reelguard_app.cli.submit import submit
    from reelguard_app.cli.terminal import Terminal

    key = key_file.read_text("utf-8-sig") if key_file else os.environ.get("REELGUARD_KEY", "")
    if not key.strip():
        raise typer.BadParameter("give it, or set REELGUARD_KEY", param_hint="--key-file")
    items = list_items(source, policy, collection, out, Terminal().say, video_column)
    raise typer.Exit(submit(items, server, key, out, in_flight))


@cli.command()
def train(
    out: Annotated[Path, typer.Option(help="The new bundle's folder.")],
    data: Annotated[Path | None, _DATA] = None,
    from_reviews: Annotated[
        bool, typer.Option("--from-reviews", help="Train on the service's decisions instead.")
    ] = False,
    tenant: Annotated[str, typer.Option(help="Whose decisions.")] = "default",
    data_dir: DataDir = None,
    recipe: Annotated[str, typer.Option(help="A built-in name or a TOML file.")] = "three-stream",
    changes: Changes = None,
    from_scratch: FromScratch = False,
    weights: Weights = None,
    backbones: Backbones = None,
    cache_dir: CacheDir = None,
) -> None:
    """Train a bundle on labelled videos. After an interruption, the same command resumes."""
    from reelguard.models.recipe import load_recipe

    if from_reviews == (data is not None):
        raise typer.BadParameter("give either DATA or --from-reviews")
    chosen = load_recipe(recipe, changes or (), from_scratch)
    settings = load_settings(weights_dir=weights, cache_dir=cache_dir, data_dir=data_dir)
    _prepare_torch("Training")
    from reelguard_app.cli.training import train, train_from_reviews

    if data:
        train(data, chosen, out, backbones, settings)
    else:
        train_from_reviews(tenant, chosen, out, backbones, settings, keep_cache=bool(cache_dir))


@cli.command()
def evaluate(
    data: Annotated[Path, _DATA],
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", help="A name, a pattern or a file. Repeatable.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Test this trained bundle instead.")] = None,
    policy: Annotated[str, typer.Option(help="Whose first rule is tuned.")] = "default",
    recall: Annotated[
        str | None, typer.Option(help="Choose the threshold that meets this, as 0.95 or 95%.")
    ] = None,
    write_policy: Annotated[
        Path | None, typer.Option(help="Where that policy goes.", show_default="tuned.toml")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="5x2, 5-fold, 90/5/5 or given.", show_default="the recipe's")
    ] = None,
    report: Annotated[Path, typer.Option(help="Where the HTML goes.")] = Path("evaluation.html"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    changes: Changes = None,
    from_scratch: FromScratch = False,
    weights: Weights = None,
    backbones: Backbones = None,
    cache_dir: CacheDir = None,
) -> None:
    """Show recall against false alarms for each threshold, or cross-validate recipes."""
    from reelguard.models.recipe import load_recipes

    trains = recipes or protocol or changes or from_scratch or backbones or (weights and not model)
    if trains and model:
        raise typer.BadParameter("it tests a bundle as it is, with no recipe", param_hint="--model")
    if trains and (recall or write_policy or policy != "default"):
        message = "thresholds are for a detector or a trained bundle"
        raise typer.BadParameter(message, param_hint="--recipe")
    settings = load_settings(weights_dir=weights, cache_dir=cache_dir)
    if trains:
        changes = [*(changes or ()), *([f"protocol={protocol}"] if protocol else ())]
        chosen = load_recipes(recipes or ["three-stream"], changes, from_scratch)
        _prepare_torch("Evaluating recipes")
        from reelguard_app.cli.training import evaluate

        figures = evaluate(data, chosen, backbones, report, as_json, settings)
    else:
        from reelguard_app.cli.thresholds import TuningRequest, show_thresholds

        request, figures = TuningRequest.of(policy, recall, write_policy, model, settings), {}
        if model:
            _prepare_torch("Testing a bundle")
            from reelguard_app.cli.training import evaluate

            figures = evaluate(data, model, None, report, as_json, settings)
        figures |= show_thresholds(data, request, as_json)
    if as_json:
        print(json.dumps(figures))


def _prepare_torch(purpose: str) -> None:
    require_torch(purpose)
    # By default its threads spin while they wait: ten times slower beside any other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def _detector_settings(
    models: list[str] | None, nudity: bool | None, **options: object
) -> Settings:
    from reelguard_app.cli.models import with_model_folders

    return with_model_folders(load_settings(models=models or None, nudity=nudity, **options))


if __name__ == "__main__":
    cli()
