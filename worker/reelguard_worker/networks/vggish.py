"""VGGish as Google defines it, with the parameter names of its published PyTorch conversion."""

from torch import Tensor, nn

from reelguard_worker.streams.log_mel import BANDS, FRAMES

BLOCKS = ((64,), (128,), (256, 256), (512, 512))
HIDDEN, EMBEDDING = 4096, 128


class Vggish(nn.Module):
    def __init__(self, width: float = 1) -> None:
        super().__init__()
        self.features, channels = nn.Sequential(), 1
        for block in BLOCKS:
            for full in block:
                narrowed = max(4, round(full * width))
                self.features.extend([nn.Conv2d(channels, narrowed, 3, padding=1), nn.ReLU()])
                channels = narrowed
            self.features.append(nn.MaxPool2d(2))
        flat = channels * (FRAMES // 16) * (BANDS // 16)
        hidden = max(32, round(HIDDEN * width**1.5))
        # The conversion ends with a ReLU, which Google's own definition doesn't have.
        self.embeddings = nn.Sequential(
            nn.Linear(flat, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, EMBEDDING),
        )
        # With no batch normalisation, torch's default would let the signal die out.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_uniform_(layer.weight, a=0.5)

    def forward(self, patches: Tensor) -> Tensor:
        # The weights are TensorFlow's, which flattens with the channels last.
        flat = self.features(patches).permute(0, 2, 3, 1).flatten(1)
        embeddings: Tensor = self.embeddings(flat)
        return embeddings
