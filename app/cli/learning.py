"""`reelguard train` and `reelguard evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from app.cli.terminal import Terminal, printable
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
    _show(f"On {sum(bundle.data.validation.values())} validation videos", ["", *MEASURES], rows)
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
) -> None:
    if page.is_dir() or not page.parent.is_dir():
        raise InvalidError("cannot_write", f"The report can't be written to {page}.")
    shop = _workshop(settings)
    if isinstance(subject, Path):
        evaluation = commands.try_bundle(data, subject, shop)
    else:
        evaluation = commands.cross_validate(data, subject, backbones, shop)
    if as_json:
        print(evaluation.model_dump_json())
    else:
        _summarise(evaluation)
    page.write_text(render_page(evaluation), "utf-8")
    shop.reporter.say(f"The full report is in {page}.")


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
    _show("Means over the folds", ["recipe", "protocol", *MEASURES], rows)
    for result in results:
        lines = zip(result.classes.items(), result.confusion, strict=True)
        rows = [
            [label, *map(str, counts), *(_percent(getattr(figures, m)) for m in MEASURES[1:4])]
            for (label, figures), counts in lines
        ]
        _show(f"{result.name}: true by predicted", ["", *result.classes, *MEASURES[1:4]], rows)
    rows = [
        [c.first, c.second, c.measure, _percent(c.difference), f"{c.p:.4f}"]
        for c in evaluation.comparisons
    ]
    if rows:
        _show("Wilcoxon", ["recipe", "against", "measure", "difference", "p"], rows)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


def _show(title: str, headings: list[str], rows: list[list[str]]) -> None:
    table = Table(*map(printable, headings), title=title, title_justify="left", box=None)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False).print(table, "")
