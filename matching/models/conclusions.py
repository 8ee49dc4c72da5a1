"""The conclusion categories of the ABFO and INTERPOL scales, and their definitions."""

from django.db import models

from matching.models.incidents import Scale


class Conclusion(models.TextChoices):
    POSITIVE = "positive", "Positive identification"
    ESTABLISHED = "established", "Identity established"
    PROBABLE = "probable", "Identity probable"
    POSSIBLE = "possible", "Possible identification"
    INSUFFICIENT = "insufficient", "Insufficient evidence"
    EXCLUDED = "excluded", "Exclusion"


CONCLUSIONS_BY_SCALE: dict[str, tuple[Conclusion, ...]] = {
    Scale.ABFO: (Conclusion.POSITIVE, Conclusion.POSSIBLE, Conclusion.INSUFFICIENT, Conclusion.EXCLUDED),
    Scale.INTERPOL: (
        Conclusion.ESTABLISHED,
        Conclusion.PROBABLE,
        Conclusion.POSSIBLE,
        Conclusion.INSUFFICIENT,
        Conclusion.EXCLUDED,
    ),
}
IDENTIFYING_CONCLUSIONS = (Conclusion.POSITIVE, Conclusion.ESTABLISHED)

CONCLUSION_DEFINITIONS: dict[str, str] = {
    **dict.fromkeys(
        IDENTIFYING_CONCLUSIONS,
        "The records agree in enough detail to be of one person, and every discrepancy is explained.",
    ),
    Conclusion.PROBABLE: "Particular features agree, but one record or both hold too little to be certain.",
    Conclusion.POSSIBLE: "Nothing rules this person out, but the records cannot establish identity.",
    Conclusion.INSUFFICIENT: "The records give no basis for a conclusion.",
    Conclusion.EXCLUDED: "The records cannot be of one person.",
}
