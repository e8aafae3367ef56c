"""`reelguard train` and `reelguard evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from app.cli.terminal import Terminal, show_table
from reelguard.errors import InvalidError
from reelguard.recipe import Recipe
from reelguard.settings import Settings
from worker.runtimes.network import uses_cuda
from worker.training import commands
from worker.training.cache import Cache
from worker.training.evaluation import MEASURES, Evaluation
from worker.training.page import render_page
from worker.training.workshop import Workshop


def train(
    data: Path, recipe: Recipe, out: Path, backbones: Path | None, settings: Settings
) -> None:
    bundle = commands.train(data, recipe, out, backbones, _workshop(settings))
    rows = [
        [name, *(_percent(getattr(metrics, measure)) for measure in MEASURES)]
        for name, metrics in bundle.validation.items()
    ]
    show_table(
        f"On {sum(bundle.data.validation.values())} validation videos", ["", *MEASURES], rows
    )
    left_out = (
        f", leaving out {bundle.data.unreadable} unreadable" if bundle.data.unreadable else ""
    )
    print(f"Trained on {sum(bundle.data.training.values())} videos{left_out}. Use it with:")
    print(f"  reelguard serve --model {out}")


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
    shop = _workshop(settings)
    if isinstance(subject, Path):
        evaluation = commands.try_bundle(data, subject, shop)
    else:
        evaluation = commands.cross_validate(data, subject, backbones, shop)
    if not as_json:
        _summarise(evaluation)
    page.write_text(render_page(evaluation), "utf-8")
    shop.reporter.say(f"The full report is in {page}.")
    return evaluation.model_dump(mode="json")


def _workshop(settings: Settings) -> Workshop:
    shop = Workshop(
        settings, Cache(settings.cache_dir), "cuda" if uses_cuda(settings) else "cpu", Terminal()
    )
    shop.reporter.say(
        f"Working on the {shop.device.upper()}, with a cache in {settings.cache_dir}."
    )
    return shop


def _summarise(evaluation: Evaluation) -> None:
    results = evaluation.results
    rows = [[r.name, r.protocol, *(_percent(r.mean[m]) for m in MEASURES)] for r in results]
    show_table("Means over the folds", ["recipe", "protocol", *MEASURES], rows)
    for result in results:
        lines = zip(result.classes.items(), result.confusion, strict=True)
        rows = [
            [label, *map(str, counts), *(_percent(getattr(figures, m)) for m in MEASURES[1:4])]
            for (label, figures), counts in lines
        ]
        show_table(f"{result.name}: true by predicted", ["", *result.classes, *MEASURES[1:4]], rows)
    rows = [
        [c.first, c.second, c.measure, _percent(c.difference), f"{c.p:.4f}"]
        for c in evaluation.comparisons
    ]
    if rows:
        show_table("Wilcoxon", ["recipe", "against", "measure", "difference", "p"], rows)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"
