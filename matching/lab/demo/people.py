"""The synthetic people of the demonstration and their AM and PM files."""

import io
import zipfile
from dataclasses import dataclass
from datetime import date

import numpy as np
from PIL import Image as Picture

from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Image
from matching.lab import synthetic
from matching.lab.synthetic.angiograms import cine_run
from matching.lab.synthetic.dental.voxeliser import HeadPose, voxelise
from matching.lab.synthetic.dicom_series import encode_dicom_series
from matching.models import Sex
from matching.readers.images.containers import create_deterministic_zip

FIRST_SEED = 7_000_000_000  # disjoint from the seeds of the training sets
LAST_SEEN_DATE = date(2025, 11, 14)
EXAMINATION_DATE = date(2025, 11, 20)
# Bitewing angles in degrees. Synthetic films from nearly one angle have too little parallax to be told from copies.
AM_BEAM = {"horizontal": -7, "vertical": 12}
PM_BEAM = {"horizontal": 6, "vertical": 6}
SCAN_POSE = HeadPose(rotation_degrees=(12, -6, 9))
SCAN_SIZE_MM = (110, 110, 84)
NAMES = [
    ("Okafor", "Adaeze", Sex.FEMALE),
    ("Lindqvist", "Jonas", Sex.MALE),
    ("Tanaka", "Mei", Sex.FEMALE),
    ("Álvarez", "Tomás", Sex.MALE),
    ("Novák", "Eliška", Sex.FEMALE),
    ("Haddad", "Karim", Sex.MALE),
    ("O'Brien", "Niamh", Sex.FEMALE),
    ("Petrov", "Ilya", Sex.MALE),
    ("Sharma", "Priya", Sex.FEMALE),
    ("Mensah", "Kofi", Sex.MALE),
    ("Dubois", "Camille", Sex.FEMALE),
    ("Nguyễn", "Minh", Sex.MALE),
    ("Rossi", "Giulia", Sex.FEMALE),
    ("Kowalski", "Marek", Sex.MALE),
    ("Yılmaz", "Elif", Sex.FEMALE),
    ("Schmidt", "Lukas", Sex.MALE),
]


@dataclass(frozen=True)
class DemoFile:
    """A file to import, with its acquisition date and modality."""

    name: str
    data: bytes
    taken_on: date
    modality: Modality = Modality.DENTAL


class DemoPerson:
    """One person's dentition at the last dental visit, and after further treatment and death."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.seed = FIRST_SEED + number
        self.birth_date = date(1952 + number * 7 % 40, 1 + number * 5 % 12, 1 + number * 11 % 28)
        self.last_visit_date = date(2022 + number % 3, 1 + number * 7 % 12, 1 + number * 3 % 28)
        self.antemortem_state = synthetic.make_person(self.seed)
        state_at_death = synthetic.treated(self.antemortem_state, years=2, seed=number)
        self.postmortem_state = synthetic.after_death(state_at_death, seed=number)

    def create_antemortem_files(self, *, panoramic: bool) -> list[DemoFile]:
        """Return AM PNG files: a panoramic and a left bitewing if `panoramic`, otherwise both bitewings."""
        images = {"panoramic": synthetic.panoramic(self.antemortem_state, seed=1).image} if panoramic else {}
        for side, tooth in [("left", 36)] if panoramic else [("left", 36), ("right", 46)]:
            images[f"bitewing-{side}"] = synthetic.bitewing(
                self.antemortem_state, tooth=tooth, seed=self.number, **AM_BEAM
            ).image
        return [DemoFile(f"{name}.png", _encode_png(image), self.last_visit_date) for name, image in images.items()]

    def create_postmortem_files(self, *, mirrored: bool = False) -> list[DemoFile]:
        """Return PM PNG files: a left bitewing, flipped horizontally if `mirrored`, and a periapical of tooth 46."""
        images = {
            "bitewing-left": synthetic.bitewing(
                self.postmortem_state, tooth=36, seed=100 + self.number, **PM_BEAM
            ).image,
            "periapical-46": synthetic.periapical(self.postmortem_state, tooth=46, seed=200 + self.number).image,
        }
        if mirrored:
            images["bitewing-left"] = images["bitewing-left"][:, ::-1]
        return [DemoFile(f"{name}.png", _encode_png(image), EXAMINATION_DATE) for name, image in images.items()]

    def create_postmortem_scan(self) -> DemoFile:
        """Return a CT of the jaws, with the head tilted, as a ZIP archive of DICOM slices."""
        volume = voxelise(self.postmortem_state, size_mm=SCAN_SIZE_MM, pose=SCAN_POSE)
        slices = encode_dicom_series(volume, SeriesDescription="Jaws, bone kernel")
        return DemoFile("ct.zip", create_deterministic_zip(list(slices.items())), EXAMINATION_DATE)

    def create_angiogram(self, *, postmortem: bool) -> DemoFile:
        """Return a cine run of the left coronary artery as a ZIP archive of PNG frames."""
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as frames:
            for number, frame in enumerate(cine_run(self.seed, int(postmortem))):
                frames.writestr(zipfile.ZipInfo(f"{number:02}.png"), _encode_png(frame))
        taken_on = EXAMINATION_DATE if postmortem else self.last_visit_date
        return DemoFile("left-coronary.zip", archive.getvalue(), taken_on, Modality.ANGIOGRAPHY)


def _encode_png(image: Image) -> bytes:
    buffer = io.BytesIO()
    Picture.fromarray(np.rint(np.clip(image, 0, 1) * 255).astype(np.uint8)).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
