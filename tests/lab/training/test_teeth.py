from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import StringIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command

pytest.importorskip("torch")

import torch

from matching.engine.extraction.dental.numbering import ARCHES
from matching.engine.types.enums import View
from matching.engine.types.orientation import Orientation
from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.lab import synthetic
from matching.lab.training.common import examples
from matching.lab.training.common.export import load_onnx
from matching.lab.training.common.window_sampler import WindowSampler
from matching.lab.training.teeth import teeth_trainer
from matching.lab.training.teeth.restoration_filter import RestorationNetwork
from matching.lab.training.view_classifier.view_trainer import ViewNetwork
from matching.services.analysis import corrections
from tests import factories


@pytest.fixture(autouse=True)
def thread_pool(monkeypatch):
    monkeypatch.setattr(examples, "ProcessPoolExecutor", lambda mp_context: ThreadPoolExecutor(1))


def test_labels_follow_mirrored_windows():
    torch.manual_seed(0)
    exposure = synthetic.panoramic(synthetic.make_person(1))
    example = examples.Example(
        exposure.image, View.PANORAMIC, exposure.pixels_per_mm, exposure.dentition, is_synthetic=True
    )
    windows = teeth_trainer.sample_panoramic_batch(WindowSampler([example]), 6)
    for slots in (windows.slot * (windows.inside > 0))[:, 0].cpu().numpy():
        centres = {
            fdi: np.argwhere(slots == 1 + index).mean(0) for index, fdi in enumerate(ARCHES.flat) if fdi % 10 == 3
        }
        assert centres[13][1] < centres[23][1]
        assert centres[43][1] < centres[33][1]
        assert centres[13][0] < centres[43][0]


def test_correction_on_rotated_film_becomes_upright_example():
    exposure, orientation = synthetic.periapical(synthetic.make_person(1), tooth=36), Orientation(1, negative=True)
    correction = exposure.dentition.reorient(orientation, exposure.image.shape[::-1])
    example = examples.build_corrected_example(orientation.apply(exposure.image), correction)
    zoom = example.image.shape[1] / exposure.image.shape[1]
    assert example.image.mean() == pytest.approx(exposure.image.mean(), abs=0.01)
    for actual, expected in zip(example.dentition.teeth, exposure.dentition.teeth, strict=True):
        assert actual.outline == pytest.approx(expected.outline * zoom, abs=1)


@pytest.mark.slow
def test_segmenter_fine_tunes_on_corrections(case, examiner, tmp_path):
    exposure = synthetic.periapical(synthetic.make_person(1), tooth=36)
    radiograph = factories.create_radiograph(case, exposure.image[None])
    primary = replace(exposure.dentition.teeth[0], fdi=75)
    correction = replace(exposure.dentition, teeth=(primary, *exposure.dentition.teeth[1:])).to_json()
    corrections.save_correction(radiograph, correction, based_on=str(radiograph.analysis.uuid), by=examiner)
    output_path, output = tmp_path / "new" / "teeth.onnx", StringIO()
    call_command(
        "train", "teeth", "--corrections", "--synthetic=1", "--seconds=0.01", f"--out={output_path}", stdout=output
    )
    assert "to learn from: 1" in output.getvalue()
    shipped, trained = teeth_trainer.TeethNetwork(), teeth_trainer.TeethNetwork()
    load_onnx(shipped, WEIGHTS_DIRECTORY / "teeth.onnx")
    load_onnx(trained, output_path)
    assert 0 < (trained.trunk.shapes.bias - shipped.trunk.shapes.bias).abs().max() < 0.01


@pytest.mark.slow
def test_view_classifier_fine_tunes(tmp_path):
    call_command("train", "layout", "--synthetic=1", "--seconds=0.01", f"--out={tmp_path / 'layout.onnx'}")
    shipped, trained = ViewNetwork(), ViewNetwork()
    load_onnx(shipped, WEIGHTS_DIRECTORY / "layout.onnx")
    load_onnx(trained, tmp_path / "layout.onnx")
    assert 0 < (trained.head.bias - shipped.head.bias).abs().max() < 0.01


@pytest.mark.parametrize(
    ("option", "message"),
    [("--corrections", "No examiner"), ("--labelled=.ci", "no labelled"), ("--start=absent.onnx", "absent.onnx")],
)
def test_missing_training_data_is_reported(db, tmp_path, option, message):
    with pytest.raises(CommandError, match=message):
        call_command("train", "teeth", option, f"--out={tmp_path / 'teeth.onnx'}")


def test_restoration_filter_trains(tmp_path):
    call_command("train", "restored", "--synthetic=1", "--seconds=0.01", f"--out={tmp_path / 'restored.onnx'}")
    network = RestorationNetwork()
    load_onnx(network, tmp_path / "restored.onnx")
    assert network.features[0][1].running_mean.abs().max() > 0
