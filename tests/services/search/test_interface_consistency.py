"""Search results do not depend on a film's encoding or orientation."""

from pathlib import Path

import numpy as np
import pytest

from matching.services.offline import directory_search
from tests import sample_files

HEIC_PATH = Path(__file__).parents[2] / "readers/images/phone.heic"


@pytest.mark.slow
def test_every_input_format_gives_same_first_candidate_as_png(tmp_path):
    """Lossless formats decode to the same pixels as PNG, which the reader tests check, so only one is included."""
    film = sample_files.create_film(0)
    encoder_names = ("PNG", "JPEG", "CMYK JPEG", "DICOM, MONOCHROME1 and INVERSE")
    sheet = sample_files.create_sheet([sample_files.create_film(9), film], 0)[0]
    files_by_variant = {name: sample_files.ENCODERS[name](film) for name in encoder_names}
    files_by_variant |= {
        "photograph": sample_files.encode_image(sample_files.simulate_photograph(film), "JPEG"),
        "HEIC": HEIC_PATH.read_bytes(),
        "sheet": sample_files.encode_image(sheet, "JPEG", quality=90),
        "mirrored": sample_files.encode_image(np.fliplr(film)),
        "rotated 90": sample_files.encode_image(np.rot90(film)),
        "rotated 180": sample_files.encode_image(np.rot90(film, 2)),
        "negative": sample_files.encode_image(~film),
    }
    am_files = {
        f"person {index}/film.png": sample_files.encode_image(sample_files.create_film(index, seed=1))
        for index in (0, 2, 4, 6)
    }
    sample_files.write_files(tmp_path / "pm", {f"{name}/file": data for name, data in files_by_variant.items()})
    sample_files.write_files(tmp_path / "am", am_files)

    rankings = directory_search.identify_cases(tmp_path / "am", tmp_path / "pm").rankings

    first_subjects = {name: ranking.candidates[0].subject for name, ranking in rankings.items() if ranking.candidates}
    assert first_subjects == dict.fromkeys(files_by_variant, "person 0")
