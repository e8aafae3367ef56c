"""`reelguard train` and `reelguard evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from reelguard.errors import InvalidError
from reelguard.installation import Installation
from reelguard.models.recipe import Recipe
from reelguard.models.schemas import Bundle
from reelguard.models.service import register
from reelguard.reviews.comparison import ModelComparison
from reelguard.reviews.examples import TrainingExamples
from reelguard.settings import Settings
from reelguard_app.cli.terminal import Terminal, show_table
from reelguard_worker.runtimes.network import uses_cuda
from reelguard_worker.training import commands
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.evaluation import MEASURES, Evaluation, percent, render_page
from reelguard_worker.training.reviews import fetch_reviewed_videos
from reelguard_worker.training.video_list import list_videos


def train(
    data: Path, recipe: Recipe, out: Path, backbones: Path | None, settings: Settings
) -> None:
    _show_training(commands.train(list_videos(data), recipe, out, backbones, _context(settings)))
    print(f"Use it with:\n  reelguard serve --model {out}")


def train_from_reviews(
    tenant: str,
    recipe: Recipe,
    out: Path,
    backbones: Path | None,
    settings: Settings,
    keep_cache: bool,
) -> None:
    commands.require_free(out)
    if not settings.database_url and not (settings.data_dir / "reelguard.db").exists():
        raise InvalidError("invalid_data", f"{settings.data_dir} is no service's --data-dir.")
    installation = Installation.open(settings)
    installation.database.migrate()
    examples = TrainingExamples(installation.database, tenant)
    # A cache that stayed would keep pictures of videos that are later erased or held.
    with TemporaryDirectory(prefix="reelguard-reviews-") as folder:
        cache = {} if keep_cache else {"cache_dir": Path(folder, "cache")}
        ctx = _context(settings.model_copy(update=cache))
        entries = fetch_reviewed_videos(installation, examples, Path(folder), ctx.reporter)
        _show_training(commands.train(entries, recipe, out, backbones, ctx))
    version = register(installation, out, tenant).model.version
    count = ModelComparison(installation, examples, version).start()
    print(
        f"It is registered as {version}, and is not active yet. The workers are comparing it with\n"
        f"the live models on {count} decisions that it hasn't seen: open Models in the dashboard."
    )


def _show_training(bundle: Bundle) -> None:
    rows = [
        [name, *(percent(getattr(metrics, measure)) for measure in MEASURES)]
        for name, metrics in bundle.validation.items()
    ]
    data = bundle.data
    show_table(f"On {sum(data.validation.values())} validation videos", ["", *MEASURES], rows)
    left_out = f", leaving out {data.unreadable} unreadable" if data.unreadable else ""
    print(f"Trained on {sum(data.training.values())} videos{left_out}.")
    if bundle.reviewed_labels:
        print(f"The decisions let it clear findings of: {', '.join(bundle.reviewed_labels)}.")


def evaluate(
    data: Path,
    subject: Sequence[Recipe] | Path,
    backbones: Path | None,
    page: Path,
    as_json: bool,
    settings: Settings,
) -> dict[str, object]:
    if page.is_dir() or not page.parent.is_dir():
        raise InvalidError("cannot_write", f"The report can't be written to {page}.")
    ctx = _context(settings)
    if isinstance(subject, Path):
        evaluation = commands.evaluate_bundle(data, subject, ctx)
    else:
        evaluation = commands.cross_validate(data, subject, backbones, ctx)
    if not as_json:
        _show_evaluation(evaluation)
    page.write_text(render_page(evaluation), "utf-8")
    ctx.reporter.say(f"The full report is in {page}.")
    return evaluation.model_dump(mode="json")


def _context(settings: Settings) -> TrainingContext:
    device, terminal = "cuda" if uses_cuda(settings) else "cpu", Terminal()
    terminal.say(f"Working on the {device.upper()}, with a cache in {settings.cache_dir}.")
    return TrainingContext(settings, device, terminal)


def _show_evaluation(evaluation: Evaluation) -> None:
    results = evaluation.results
    rows = [[r.name, r.protocol, *(percent(r.mean[m]) for m in MEASURES)] for r in results]
    show_table("Means over the folds", ["recipe", "protocol", *MEASURES], rows)
    for result in results:
        lines = zip(result.classes.items(), result.confusion, strict=True)
        rows = [
            [label, *map(str, counts), *(percent(getattr(figures, m)) for m in MEASURES[1:4])]
            for (label, figures), counts in lines
        ]
        show_table(f"{result.name}: true by predicted", ["", *result.classes, *MEASURES[1:4]], rows)
    rows = [
        [c.first, c.second, c.measure, percent(c.difference), f"{c.p:.4f}"]
        for c in evaluation.comparisons
    ]
    if rows:
        show_table("Wilcoxon", ["recipe", "against", "measure", "difference", "p"], rows)
