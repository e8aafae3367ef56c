"""The commands. Each imports what it needs when it runs, so that none waits for another's."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reelguard.errors import ReelguardError
from reelguard.extras import require_torch
from reelguard.settings import Settings, load_settings

if TYPE_CHECKING:
    from reelguard.ledger.database import Database
    from reelguard.ledger.keys import Keys

cli = typer.Typer(
    help="Self-hosted video moderation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys_cli = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
cli.add_typer(keys_cli, name="keys")

DataDir = Annotated[
    Path | None, typer.Option(help="Where records and uploads are kept.", show_default="./data")
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model", help="A bundle, or a timm classifier's folder or hub name. Repeatable."
    ),
]
Nudity = Annotated[bool | None, typer.Option(help="Whether NudeNet runs.", show_default="on")]
Data = Annotated[
    Path, typer.Argument(help="A folder for each class, or a CSV of path, label, group.")
]
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="Change the recipe, as in size=112. Repeatable.")
]
FromScratch = Annotated[bool, typer.Option("--from-scratch", help="Use no pretrained weights.")]
Weights = Annotated[Path | None, typer.Option(help="A folder of pretrained weights.")]
Backbones = Annotated[Path | None, typer.Option(help="Reuse this bundle's stream networks.")]
CacheDir = Annotated[Path | None, typer.Option(show_default="~/.cache/reelguard")]


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except (ReelguardError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None


@cli.command()
def serve(
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: DataDir = None,
    models: Models = None,
    nudity: Nudity = None,
) -> None:
    """Run the API and its workers. The first start writes a key to admin.key in the data folder."""
    from app.cli.serve import serve

    with _usage_errors():
        serve(_detecting(models, nudity, host=host, port=port, data_dir=data_dir))


@cli.command()
def scan(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Files or folders.", readable=False)
    ],
    policy: Annotated[
        str, typer.Option(help="default, strict, anatomy or a TOML file.")
    ] = "default",
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON for each file.")] = False,
    models: Models = None,
    nudity: Nudity = None,
) -> None:
    """Judge videos with no server. Exit status: 0 all safe, 1 any not safe, 3 any unreadable."""
    from app.cli.scan import scan
    from reelguard.catalogue import Catalogue
    from reelguard.policy import load_policy

    with _usage_errors():
        settings = _detecting(models, nudity)
        status = scan(paths, load_policy(policy, Catalogue.of(settings)), settings, as_json)
    raise typer.Exit(status)


@cli.command()
def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The new bundle's folder.")],
    recipe: Annotated[str, typer.Option(help="A built-in name or a TOML file.")] = "three-stream",
    changes: Changes = None,
    from_scratch: FromScratch = False,
    weights: Weights = None,
    backbones: Backbones = None,
    cache_dir: CacheDir = None,
) -> None:
    """Train a bundle on labelled videos. After an interruption, the same command resumes."""
    from reelguard.recipe import load_recipe

    with _usage_errors():
        chosen = load_recipe(recipe, changes or (), from_scratch)
        _ready_torch("Training")
        from app.cli.learning import train

        train(data, chosen, out, backbones, load_settings(weights_dir=weights, cache_dir=cache_dir))


@cli.command()
def evaluate(
    data: Data,
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", help="A name, a pattern or a file. Repeatable.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Test this trained bundle instead.")] = None,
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
    """Cross-validate recipes and compare them, or test a trained bundle."""
    from reelguard.recipe import load_recipes

    if model and (recipes or protocol or changes or from_scratch or backbones):
        raise typer.BadParameter("it tests a bundle as it is, with no recipe", param_hint="--model")
    with _usage_errors():
        changes = [*(changes or ()), *([f"protocol={protocol}"] if protocol else ())]
        subject = model or load_recipes(recipes or ["three-stream"], changes, from_scratch)
        _ready_torch("Evaluating")
        from app.cli.learning import evaluate

        settings = load_settings(weights_dir=weights, cache_dir=cache_dir)
        evaluate(data, subject, backbones, report, as_json, settings)


@cli.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's schema up to date. `serve` does this too."""
    with _usage_errors():
        _database(data_dir)
    print("The database is up to date.")


@keys_cli.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")] = "unnamed",
    tenant: Annotated[str, typer.Option(help="Made if it is new.")] = "default",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It can't be shown again."""
    from reelguard.ledger.keys import new_secret

    secret = new_secret()
    with _usage_errors():
        _keys(data_dir).add(secret, name, tenant)
    print(secret)


@keys_cli.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """List the keys: id, tenant, date, state and name."""
    with _usage_errors():
        for key in _keys(data_dir).all():
            state = "revoked" if key.revoked_at else "active"
            print(key.id, key.tenant, f"{key.created_at:%Y-%m-%d}", state, key.name, sep="\t")


@keys_cli.command("revoke")
def revoke_key(
    key_id: Annotated[str, typer.Argument(metavar="ID")], data_dir: DataDir = None
) -> None:
    """Stop a key from working, at once."""
    with _usage_errors():
        _keys(data_dir).revoke(key_id)


def _ready_torch(purpose: str) -> None:
    require_torch(purpose)
    # By default its threads spin while they wait: ten times slower beside any other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def _detecting(models: list[str] | None, nudity: bool | None, **options: object) -> Settings:
    from app.cli.models import with_model_folders

    return with_model_folders(load_settings(models=models or None, nudity=nudity, **options))


def _database(data_dir: Path | None) -> "Database":
    from reelguard.ledger.database import Database

    database = Database(load_settings(data_dir=data_dir))
    database.migrate()
    return database


def _keys(data_dir: Path | None) -> "Keys":
    from reelguard.ledger.keys import Keys

    return Keys(_database(data_dir))
