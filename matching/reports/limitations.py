"""The statements of the method's limitations that reports include."""

from matching.engine.types.enums import Modality

ALIGNMENT_LIMITATION = (
    "The program pairs, aligns and flags; it concludes nothing. It will lay any two radiographs over each other as "
    "well as it can, whether or not they are of one person."
)
SEARCH_LIMITATION = (
    "A search's strength is the estimated chance of a coincidental match as good among the records searched. "
    "It is not the probability that the remains are this person. Only records on file were searched, and the "
    "absence of a credible candidate excludes nobody. A chance marked as extrapolated is smaller than any that the "
    "calibration could measure."
)
CHART_LIMITATION = (
    "Charts hold errors and teeth are misnumbered. The table takes the charts as entered, assumes that treatment is "
    "only ever added, and leaves out any finding that no examiner has confirmed."
)
SCALE_LIMITATION = "The conclusion is worded after the scale named. No conformance to that body's standards is claimed."
DENTAL_LIMITATION = (
    "The matching of dental radiographs has been tried on simulated and synthetic repeats and on a small number of "
    "real repeat exposures of living people. It has not been validated on postmortem radiographs, and its outlining "
    "does not cover primary teeth."
)
ANGIOGRAPHY_LIMITATION = (
    "The matching of coronary angiograms has been tried only on runs from one examination of living patients, never "
    "postmortem, and it often fails to find the right person even there. It is a lead, not a ground for identity."
)
CT_LIMITATION = (
    "Radiographs marked as derived or re-projected were computed from a CT, not exposed; a re-projection was aimed to "
    "resemble the other radiograph. CT shows small tooth-coloured fillings poorly, and metal causes streaks. Matching "
    "with CT has been tried on a handful of real scans against simulated radiographs, and never on a real CT against "
    "a real radiograph of the same person."
)
LIMITATION_BY_MODALITY = {Modality.DENTAL: DENTAL_LIMITATION, Modality.ANGIOGRAPHY: ANGIOGRAPHY_LIMITATION}
