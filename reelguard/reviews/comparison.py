"""A bundle against a tenant's live one."""

from reelguard.installation import Installation
from reelguard.jobs.tables import NO_BUNDLE
from reelguard.models.bundles import Bundles
from reelguard.models.registry import trained_on
from reelguard.reviews.examples import TrainingExamples
from reelguard.reviews.schemas import Comparison


class ModelComparison:
    def __init__(self, installation: Installation, lessons: TrainingExamples, version: str) -> None:
        bundles = Bundles(installation.database, lessons.tenant)
        self.live, self.candidate = bundles.live(), bundles.get(version)
        self._lessons = lessons
        self._versions = self.live.model.version if self.live else NO_BUNDLE, version
        # A video that either has learnt from would flatter it.
        both = (bundle for bundle in (self.live, self.candidate) if bundle)
        self._trained_on = set().union(*(trained_on(installation, bundle) for bundle in both))

    def start(self) -> int:
        return self._lessons.order_trials(self._versions, self._trained_on)

    def standing(self) -> Comparison:
        return self._lessons.comparison(self._versions, self._trained_on)
