from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

pytest.importorskip("torch")

import torch

from matching.lab.training.common import loop
from matching.lab.training.common.backbone import build_conv_block
from matching.lab.training.common.export import export_onnx, load_onnx


def test_training_converges_and_resumes_from_checkpoint(tmp_path, monkeypatch):
    ticks = iter(range(10_000))
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    checkpoint, history = tmp_path / "line.checkpoint", []

    def train_until(stop):
        model = torch.nn.Linear(1, 1, bias=False).to(loop.DEVICE)

        def compute_losses(progress):
            history.append((progress, model.weight.item()))
            if progress > stop:
                raise KeyboardInterrupt
            return {"error": (model.weight - 3).square().sum()}

        loop.train_for_duration(model, compute_losses, seconds=300, rate=0.2, decay=0, checkpoint=checkpoint)

    with pytest.raises(KeyboardInterrupt):
        train_until(stop=0.5)
    history.clear()
    train_until(stop=1)
    assert history[0] == pytest.approx((0.5, 3), abs=0.1)
    assert history[-1] == pytest.approx((1, 3), abs=0.01)
    assert list(tmp_path.iterdir()) == []


def test_exported_network_matches_at_any_size_and_reloads(tmp_path):
    torch.manual_seed(0)
    model, restored = (torch.nn.Sequential(build_conv_block(1, 4), build_conv_block(4, 4)) for _ in range(2))
    model(torch.rand(2, 1, 8, 8))  # updates the batch statistics
    export_onnx(model, torch.rand(1, 1, 8, 8), tmp_path / "small.onnx")
    load_onnx(restored, tmp_path / "small.onnx")
    batch = torch.rand(3, 1, 10, 14)
    expected = model.eval()(batch).detach()
    [actual] = onnxruntime.InferenceSession(tmp_path / "small.onnx").run(None, {"image": batch.numpy()})
    np.testing.assert_allclose(actual, expected, atol=2e-3)
    np.testing.assert_allclose(restored.eval()(batch).detach(), expected, atol=2e-3)
