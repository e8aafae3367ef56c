"""The operator's commands: the schema, keys and models. They work while the service runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reelguard.settings import load_settings

if TYPE_CHECKING:
    from reelguard.db.database import Database

DataDir = Annotated[
    Path | None, typer.Option(help="Where records and uploads are kept.", show_default="./data")
]

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
models = typer.Typer(help="Register models, and choose the active ones.", no_args_is_help=True)


def migrate(data_dir: DataDir = None) -> None:
    """Make the database, or bring its schema up to date. `serve` and `worker` do this too."""
    _database(data_dir, may_be_new=True)
    print("The database is up to date.")


@keys.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")] = "",
    role: Literal["submit", "review", "admin"] = "submit",
    tenant: Annotated[str, typer.Option(help="Made if it is new.")] = "default",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It can't be shown again."""
    from reelguard.tenants.keys import Keys, new_secret

    secret = new_secret()
    Keys(_database(data_dir), tenant).add(secret, name or "unnamed" * (role != "review"), role)
    print(secret)


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """List the keys: id, tenant, role, date, state and name."""
    from reelguard.tenants.keys import all_keys
    from reelguard_app.cli.terminal import printable

    for key in all_keys(_database(data_dir), None):
        state, made = "revoked" if key.revoked_at else "active", f"{key.created_at:%Y-%m-%d}"
        print(key.id, key.tenant, key.role, made, state, printable(key.name), sep="\t")


@keys.command("revoke")
def revoke_key(
    key_id: Annotated[str, typer.Argument(metavar="ID")],
    force: Annotated[bool, typer.Option("--force", help="Even a tenant's last admin key.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Stop a key from working, at once."""
    from reelguard.tenants.keys import Keys, all_keys

    database = _database(data_dir)
    tenant = next((key.tenant for key in all_keys(database, None) if key.id == key_id), "")
    Keys(database, tenant).revoke(key_id, force)


@models.command("add")
def add_models(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="speech or threats.")],
    origin: Annotated[
        str | None,
        typer.Option("--from", help="A size such as small, a name on the hub, or a folder."),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Fetch and convert detectors' models, for `scan` and for the service."""
    from reelguard.db.database import has_database
    from reelguard_app.cli.downloads import add_model, downloadable

    settings, specs = load_settings(data_dir=data_dir), downloadable()
    if unknown := [name for name in names if name not in specs]:
        raise typer.BadParameter(f"there is no {unknown[0]!r}. Use: {', '.join(specs)}")
    if origin and len(names) > 1:
        raise typer.BadParameter("it is for one model at a time", param_hint="--from")
    for name in names:
        print(f"{name} is in {(folder := add_model(specs[name], origin, settings))}")
        # A service that doesn't exist yet takes it up when it first starts.
        if has_database(settings):
            _activate(data_dir, (str(folder),), replaces_bundle=False)


@models.command("activate")
def activate_models(
    names: Annotated[list[str], typer.Argument(metavar="MODEL...", help="As for --model.")],
    data_dir: DataDir = None,
) -> None:
    """Register these, and make them the active ones. Workers take them up before their next job."""
    from reelguard_app.cli.models import with_model_folders

    _activate(data_dir, with_model_folders(load_settings(models=names)).models)


@models.command("deactivate")
def deactivate_models(data_dir: DataDir = None) -> None:
    """Go back to the installed detectors alone."""
    _activate(data_dir, ())


@models.command("list")
def list_models(data_dir: DataDir = None) -> None:
    """List the registered models: version, state and name."""
    from reelguard.models.service import Models

    for manifest, active in Models(_database(data_dir)).all():
        state = "active" if active else "inactive"
        print(manifest.model.version, state, manifest.name, sep="\t")


def _activate(
    data_dir: Path | None, folders: tuple[str, ...], replaces_bundle: bool = True
) -> None:
    from reelguard.installation import Installation
    from reelguard.models.service import Models, activate
    from reelguard.storage.store import open_store

    settings, database = load_settings(data_dir=data_dir), _database(data_dir)
    activate(Installation(settings, database, open_store(settings)), folders)
    if (tenants := Models(database).choosers()) and replaces_bundle:
        print(f"These keep the bundle that they chose, until they roll back: {', '.join(tenants)}")


def _database(data_dir: Path | None, may_be_new: bool = False) -> "Database":
    from reelguard.db.database import Database, require_database

    settings = load_settings(data_dir=data_dir)
    if not may_be_new:
        require_database(settings)
    database = Database(settings)
    database.migrate()
    return database
