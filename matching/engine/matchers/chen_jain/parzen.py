"""d_f: the contour distance d_t weighted by the restoration distance d_dw (Chen and Jain 2005, equations 5 to 8)."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from matching.engine.types.geometry import Array
from matching.engine.types.paths import WEIGHTS_DIRECTORY

DEFAULT_FUSION_PATH = WEIGHTS_DIRECTORY / "parzen.json"
DISTANCE_GRID = np.linspace(0, 1, 51)  # the values of d_dw at which densities are tabulated


@dataclass(frozen=True)
class ParzenFusion:
    """Parzen estimates of the density of d_dw at DISTANCE_GRID, for genuine and for impostor pairs."""

    genuine: list[float]  # between two radiographs of the same teeth
    impostor: list[float]  # between the teeth of different people
    median_impostor_distance: float  # d_f

    @classmethod
    def fit(cls, genuine: Array, impostor: Array, window: float) -> "ParzenFusion":
        """Fit to (count, 2) samples of d_t and d_dw, with a Gaussian kernel of standard deviation `window`.

        d_dw is NaN where it is unavailable.
        """
        genuine_density = _estimate_density(genuine[:, 1], window)
        impostor_density = _estimate_density(impostor[:, 1], window)
        provisional_fusion = cls(genuine_density, impostor_density, 0.0)
        median_distance = np.median(provisional_fusion.fuse_distances(impostor[:, 0], impostor[:, 1]))
        return cls(genuine_density, impostor_density, round(float(median_distance), 5))

    @classmethod
    def from_json(cls, text: str) -> "ParzenFusion":
        fields = json.loads(text)
        return cls(fields["genuine"], fields["impostor"], fields["stranger"])

    def to_json(self) -> str:
        return json.dumps(
            {"genuine": self.genuine, "impostor": self.impostor, "stranger": self.median_impostor_distance}
        )

    def fuse_distances(self, contour_distances: Array, restoration_distances: Array) -> Array:
        """Return d_f = d_t * (1 + P(impostor) - P(genuine)) with equal priors, or d_t where d_dw is NaN."""
        genuine = np.array(self.genuine)
        impostor = np.array(self.impostor)
        posterior_differences = (impostor - genuine) / (impostor + genuine)
        factors = 1 + np.interp(restoration_distances, DISTANCE_GRID, posterior_differences)
        fused: Array = np.where(np.isnan(restoration_distances), contour_distances, contour_distances * factors)
        return fused


@cache
def load_default_fusion() -> ParzenFusion:
    return ParzenFusion.from_json(DEFAULT_FUSION_PATH.read_text())


def _estimate_density(samples: Array, window: float) -> list[float]:
    """Return a Gaussian Parzen estimate at DISTANCE_GRID, reflected at 0 and 1 because they bound d_dw."""
    samples = samples[~np.isnan(samples)]
    reflected_samples = np.concatenate([samples, -samples, 2 - samples])
    z_scores = (DISTANCE_GRID[:, None] - reflected_samples) / window
    kernel_sums = np.exp(-(z_scores**2) / 2).sum(axis=1) / (window * np.sqrt(2 * np.pi))
    # One uniform pseudo-sample keeps the density positive, so that d_dw cannot reduce d_f to zero.
    density: list[float] = ((kernel_sums + 1) / (len(samples) + 1)).round(5).tolist()
    return density
