"""The PyTorch modules. Each maps (windows, window, channels) to (windows, outputs)."""

import torch
from torch import Tensor, nn

_KERNEL = 3


def _head(features: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(features, outputs))


class Bidirectional(nn.Module):
    """Both directions run inside the window, so neither sees a row after the cutoff."""

    def __init__(self, channels: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        between = dropout if layers > 1 else 0.0
        self.lstm = nn.LSTM(
            channels, hidden, layers, batch_first=True, dropout=between, bidirectional=True
        )
        self.head = _head(2 * hidden, 1, dropout)

    def forward(self, recent: Tensor) -> Tensor:
        _, (final, _) = self.lstm(recent)
        # Each direction's state once it has read the whole window.
        change: Tensor = self.head(torch.cat([final[-2], final[-1]], dim=1))
        return change


class Convolved(nn.Module):
    def __init__(self, channels: int, filters: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.ConstantPad1d((_KERNEL - 1, 0), 0.0),
            nn.Conv1d(channels, filters, _KERNEL),
            nn.ReLU(),
            # Rounded up, or the newest row of an odd window would be dropped.
            nn.MaxPool1d(2, ceil_mode=True),
        )
        self.lstm = nn.LSTM(filters, hidden, batch_first=True)
        self.head = _head(hidden, 1, dropout)

    def forward(self, recent: Tensor) -> Tensor:
        outputs, _ = self.lstm(self.features(recent.transpose(1, 2)).transpose(1, 2))
        change: Tensor = self.head(outputs[:, -1])
        return change


class Averaged(nn.Module):
    def __init__(self, channels: int, hidden: int, horizon: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, hidden, batch_first=True)
        self.head = _head(hidden, horizon, dropout)

    def forward(self, recent: Tensor) -> Tensor:
        outputs, _ = self.lstm(recent)
        logits: Tensor = self.head(outputs.mean(dim=1))
        return logits
