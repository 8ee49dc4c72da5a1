"""Fit the index's quantiser and the impostor tail to the shipped vessel networks, on synthetic people."""

from argparse import ArgumentParser, Namespace

from matching.common.parallel import parallel_map
from matching.engine.extraction.angiography.features import extract_run_features
from matching.engine.extraction.angiography.vessels import WORKING_SIDE_PX
from matching.engine.matchers.fused.angiography_parameters import ANGIOGRAPHY_PARAMETERS
from matching.engine.matchers.fused.calibration import Calibration
from matching.engine.types.coronary_view import Artery
from matching.engine.types.enums import Modality, View
from matching.engine.types.orientation import Orientation
from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab.synthetic.angiograms import Gantry, cine_run
from matching.lab.training.calibration.dental import build_ablation_table
from matching.lab.training.calibration.quantiser import train_quantiser
from matching.lab.training.calibration.trials import Trial, fit_strictest_tail, run_trial

FIRST_PERSON = 10**5
INVERTED_LIST_COUNT = 256
# The artery, and the indices into USUAL_ANGLES of the enrolled view and of the probe, 25 to 30 degrees away.
VIEWS = ((Artery.LEFT, 0, 2), (Artery.LEFT, 2, 0), (Artery.LEFT, 1, 3), (Artery.LEFT, 3, 1), (Artery.RIGHT, 0, 1))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--synthetic", type=int, default=200, help="people to generate (default: %(default)s)")


def run_training(options: Namespace) -> None:
    """Write into the weights directory, since each step loads the previous step's output."""
    records, queries = zip(*parallel_map(_extract_view_pair, range(options.synthetic)))
    train_quantiser(
        (feature_map for template in records for feature_map in template.feature_maps),
        Modality.ANGIOGRAPHY,
        WEIGHTS_DIRECTORY,
        list_count=INVERTED_LIST_COUNT,
    )
    outcome = run_trial(
        Trial("Another view", records, [(probe, key) for key, probe in enumerate(queries)]), ANGIOGRAPHY_PARAMETERS
    )
    tails = {outcome.views: fit_strictest_tail([outcome.fit_tail(ANGIOGRAPHY_PARAMETERS.weights)])}
    Calibration(tails, len(outcome.searches)).write_json(Modality.ANGIOGRAPHY)
    print(build_ablation_table([outcome], ANGIOGRAPHY_PARAMETERS.weights))


def _extract_view_pair(person_index: int) -> tuple[FeatureTemplate, ...]:
    artery, *views = VIEWS[person_index % len(VIEWS)]
    view_estimate = ViewEstimate(View.ANGIOGRAM, WORKING_SIDE_PX / Gantry.field, Orientation())
    runs = (
        cine_run(FIRST_PERSON + person_index, artery=artery, view=view, count=8, side=WORKING_SIDE_PX) for view in views
    )
    return tuple(
        FeatureTemplate(
            Modality.ANGIOGRAPHY,
            (WORKING_SIDE_PX, WORKING_SIDE_PX),
            view_estimate,
            feature_maps=extract_run_features(frames)[0],
        )
        for frames in runs
    )
