"""A training loop bounded by time, so that one schedule suits both a CPU and a GPU."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from matching.lab.training.common.muon import Muon

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WARM_UP_FRACTION = 0.04  # of the training time
REPORT_SECONDS = 20

Losses = Callable[[float], Mapping[str, Tensor]]  # from progress, 0 to 1, to a new batch's named losses

logger = logging.getLogger(__name__)


def enable_mixed_precision() -> torch.autocast:
    """Return the autocast context for a forward pass. Geometry and losses belong outside it."""
    is_native = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()  # emulating it is slower than float32
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=is_native)


def train_for_duration(
    model: nn.Module,
    losses: Losses,
    *,
    seconds: float,
    rate: float = 1e-3,
    decay: float = 0.05,
    checkpoint: Path | None = None,
    muon: Muon | None = None,
) -> int:
    """Minimise the sum of the losses with AdamW on a cosine schedule, and return the number of steps.

    `muon` updates its own kernels. The model must be on DEVICE. An interrupted run resumes from `checkpoint`, and a
    finished one deletes it.
    """
    torch.backends.cudnn.benchmark = True
    parameters = [parameter for parameter in model.parameters() if not (muon and parameter in muon.rate_multipliers)]
    groups = [
        {"params": [parameter for parameter in parameters if parameter.ndim > 1], "weight_decay": decay},
        {"params": [parameter for parameter in parameters if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98))
    progress = _load_checkpoint(model, checkpoint) if checkpoint and checkpoint.exists() else 0.0
    model.train()
    start_time = 0.0
    last_report_time = time.monotonic()
    step_count = 0
    while progress < 1:
        learning_rate = rate * min(0.01 + progress / WARM_UP_FRACTION, (1 + math.cos(math.pi * progress)) / 2)
        for group in optimiser.param_groups:
            group["lr"] = learning_rate
        terms = losses(progress)
        model.zero_grad()
        torch.autograd.backward(torch.stack(list(terms.values())).sum())
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimiser.step()
        if muon:
            muon.step(learning_rate)
        step_count += 1
        now = time.monotonic()
        if step_count == 1:  # the first step also benchmarks cuDNN kernels, which would consume the warm-up
            start_time = now - progress * seconds
        progress = (now - start_time) / seconds
        if now - last_report_time > REPORT_SECONDS or progress >= 1:
            last_report_time = now
            summary = " ".join(f"{name} {value.item():.3f}" for name, value in terms.items())
            logger.info("%3.0f%% step %d: %s", 100 * min(progress, 1), step_count, summary)
            if checkpoint:
                _save_checkpoint(model, progress, checkpoint)
    if checkpoint:
        checkpoint.unlink()
    model.eval()
    return step_count


def _save_checkpoint(model: nn.Module, progress: float, checkpoint: Path) -> None:
    state = {name: value.contiguous() for name, value in model.state_dict().items()}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = checkpoint.with_suffix(".partial")
    save_file({**state, "done": torch.tensor(progress)}, temporary_path)
    temporary_path.replace(checkpoint)


def _load_checkpoint(model: nn.Module, checkpoint: Path) -> float:
    state = load_file(checkpoint)
    progress = float(state.pop("done"))
    model.load_state_dict(state)
    logger.info("Resuming from %s at %.0f%%", checkpoint, 100 * progress)
    return progress
