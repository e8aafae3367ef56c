"""An evaluation as one HTML file that needs nothing else."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from reelguard_worker.training.evaluation import MEASURES, Evaluation


def render_page(evaluation: Evaluation) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    template = files("reelguard_worker.training").joinpath("page.html").read_text("utf-8")
    return environment.from_string(template).render(dict(evaluation), measures=MEASURES)
