import json

import numpy as np
import PIL.Image
import pytest
from django.core.management import CommandError, call_command

pytest.importorskip("torch")

import torch

from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.lab import synthetic
from matching.lab.training.common.class_labels import Label
from matching.lab.training.common.export import load_onnx
from matching.lab.training.teeth import head_trainer
from matching.lab.training.teeth.head_losses import compute_restoration_losses
from matching.lab.training.teeth.network import TeethNetwork


def write_panoramic(directory, **extra_annotations):
    exposure = synthetic.panoramic(synthetic.make_person(3, age=65), pixels_per_mm=3)
    PIL.Image.fromarray((255 * exposure.image).astype(np.uint8)).save(directory / "a.jpg")
    annotations = exposure.dentition.to_json()
    annotations["dental_work"] = [{**annotations["dental_work"][0], "kind": "filling"}]
    (directory / "a.json").write_text(json.dumps(annotations | extra_annotations))
    (directory / "b.json").write_text(json.dumps(annotations))
    (directory / "b.jpg").write_bytes((directory / "a.jpg").read_bytes())


@pytest.mark.slow
def test_training_replaces_heads_and_preserves_trunk(tmp_path, monkeypatch):
    monkeypatch.setattr(head_trainer, "generate_synthetic_examples", lambda person_count: [])
    write_panoramic(tmp_path, primary_teeth=[[250, 120, 450, 260]])
    output_path = tmp_path / "teeth.onnx"
    call_command(
        "train", "teeth-heads", f"--restorations={tmp_path}", "--films=1", "--seconds=0.01", f"--out={output_path}"
    )
    shipped, trained = TeethNetwork(), TeethNetwork()
    load_onnx(shipped, WEIGHTS_DIRECTORY / "teeth.onnx")
    load_onnx(trained, output_path)
    torch.testing.assert_close(trained.trunk.state_dict(), shipped.trunk.state_dict(), rtol=0, atol=0)
    assert not torch.equal(trained.restoration_head.logits.weight, shipped.restoration_head.logits.weight)


def test_empty_directory_is_reported(tmp_path):
    with pytest.raises(CommandError, match="no labelled panoramics"):
        call_command("train", "teeth-heads", f"--restorations={tmp_path}", f"--out={tmp_path / 'teeth.onnx'}")


@pytest.mark.parametrize(
    ("label", "is_penalised"), [(Label.FILLING_OR_CROWN, False), (Label.PRESENT, False), (Label.BRIDGE, True)]
)
def test_partial_label_admits_any_of_its_kinds(label, is_penalised):
    crown_logits = torch.tensor([9.0, -9, -9, 9, -9, -9]).view(1, 6, 1, 1).expand(1, 6, 8, 8)
    class_labels = torch.zeros(1, 3, 8, 8, dtype=torch.uint8)
    class_labels[:, 0] = label
    assert (compute_restoration_losses(crown_logits, class_labels)["kind"] > 0.01) == is_penalised
