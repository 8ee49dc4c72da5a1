"""The angiography paper's results table, under its frame-level protocol and with whole runs held out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import precision_recall_fscore_support
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.types.geometry import Array
from matching.lab.tables import Cell, Table

FOLD_COUNT = 10
PAPER_CLASSIFIER = "1-NN (the paper's)"
# The paper names the other four and gives none of their settings.
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    PAPER_CLASSIFIER: lambda: KNeighborsClassifier(1),
    "Linear discriminant": LinearDiscriminantAnalysis,
    "Naive Bayes": GaussianNB,
    "SVM (cubic)": lambda: SVC(kernel="poly", coef0=1),
    "Bagged trees": lambda: BaggingClassifier(DecisionTreeClassifier(max_features="sqrt"), 30, random_state=0),
}


def build_tables(patients: Mapping[str, Sequence[Array]]) -> list[Table]:
    """Return the classifier and per-subject recall tables. `patients` maps a name to the LBP features of each run."""
    runs = [(name, number, run) for name, patient_runs in patients.items() for number, run in enumerate(patient_runs)]
    prints = np.concatenate([run for _, _, run in runs])
    lengths = [len(run) for _, _, run in runs]
    labels = np.repeat([name for name, _, _ in runs], lengths)
    # A patient's only run cannot be held out, because the gallery would have no genuine entry.
    run_folds = np.repeat([number if len(patients[name]) > 1 else -1 for name, number, _ in runs], lengths)
    protocols = {f"{FOLD_COUNT} folds of frames": assign_frame_folds(labels), "Whole runs held out": run_folds}
    predicted_labels = {name: cross_predict(prints, labels, folds) for name, folds in protocols.items()}

    def generate_rows() -> Iterator[list[Cell]]:
        for classifier in CLASSIFIERS:
            for protocol, folds in protocols.items():
                is_held_out = folds >= 0
                if is_held_out.any():
                    truth, predicted = labels[is_held_out], predicted_labels[protocol][classifier][is_held_out]
                    means = precision_recall_fscore_support(
                        truth, predicted, labels=np.unique(truth), average="macro", zero_division=0
                    )
                    yield [
                        classifier,
                        protocol,
                        len(truth),
                        *(100 * x for x in ((truth == predicted).mean(), *means[:3])),
                    ]

    def compute_recall(name: str, protocol: str) -> Cell:
        is_tested = (labels == name) & (protocols[protocol] >= 0)
        return (
            100 * float((predicted_labels[protocol][PAPER_CLASSIFIER][is_tested] == name).mean())
            if is_tested.any()
            else None
        )

    return [
        Table(
            "The paper's method, frame by frame (%)",
            ["Classifier", "Protocol", "Frames", "Accuracy", "Precision", "Recall", "F1"],
            list(generate_rows()),
            f"{len(patients)} patients, {len(runs)} runs. NCA and the scaling are fitted inside each fold; precision, "
            "recall and F1 are means over patients. The paper reports 99.86% over folds of frames, which leave a "
            "frame's neighbours in its own run enrolled. Only holding out whole runs resembles an identification.",
        ),
        Table(
            "Recall of each subject by the paper's 1-NN (%)",
            ["Subject", "Runs", *protocols],
            [
                [name, len(patient_runs), *(compute_recall(name, protocol) for protocol in protocols)]
                for name, patient_runs in patients.items()
            ],
        ),
    ]


def assign_frame_folds(labels: Array) -> Array:
    """Return a random fold index for each frame, stratified by `labels`."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    folds = np.empty(len(labels), int)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % FOLD_COUNT
    return folds


def cross_predict(prints: Array, labels: Array, folds: Array) -> dict[str, Array]:
    """Return each classifier's out-of-fold label for each frame. Frames of fold -1 are always in the training set."""
    predicted_labels = {name: np.full_like(labels, "") for name in CLASSIFIERS}
    for fold in np.unique(folds[folds >= 0]):
        is_held_out = folds == fold
        if not 1 < len(set(labels[~is_held_out])) < (~is_held_out).sum():
            raise ValueError("The folds need at least two patients with several frames each.")
        features = LbpModel.fit(prints[~is_held_out], labels[~is_held_out]).standardise_features(prints).astype(float)
        features -= features[~is_held_out].mean(axis=0)
        for name, classifier in CLASSIFIERS.items():
            predicted_labels[name][is_held_out] = (
                classifier().fit(features[~is_held_out], labels[~is_held_out]).predict(features[is_held_out])
            )
    return predicted_labels
