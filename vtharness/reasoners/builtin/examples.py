"""For a criterion that is not understood: one wording that is, of the kind that it seems to be."""

import re

BY_CUE = {
    r"\b(?:arm|users only)\b": "In the warfarin arm: no aspirin in the 30 days before time zero",
    r"\b(?:primary|principal|main) (?:diagnos|reason|position)": (
        "A primary diagnosis of stroke in the year before time zero"
    ),
    r"\b(?:episodes?|recurrent|recurrence)\b": (
        "A new episode of stroke in the year before time zero, with none in the previous 30 days"
    ),
    r"\b(?:newly|incident|new[- ]onset|first[- ](?:ever|time|diagnos))": (
        "A first-ever stroke in the year before time zero"
    ),
    r"\b(?:stopped|discontinu\w+|ended)\b": (
        "Continuous use of warfarin (allowing gaps of 30 days) that ended in the 90 days before time zero"
    ),
    r"\b(?:gaps?|grace|stockpil\w+|eras?|continuous(?:ly)? (?:use|treat|expos)\w*)\b": (
        "Continuous use of warfarin for the 90 days before time zero, allowing gaps of 30 days"
    ),
    r"\bcumulative|\b(?:days|weeks|months) of (?:exposure|use|treatment|therapy|supply)": (
        "At least 90 days of exposure to warfarin in the year before time zero"
    ),
    r"\bsame[- ](?:day|date|visit|admission|encounter|stay)|\brequiring (?:hospital|admission)": (
        "Stroke with a same-day hospital admission, in the year before time zero"
    ),
    r"\b(?:followed|preceded|accompanied) by|\b(?:after|before|following) an?\b|each other": (
        "PCI in the year before time zero, 1 to 7 days after a myocardial infarction"
    ),
    r"\b(?:first|initial) (?:\d+ ?h|day|hours)|\bday [01] of|\bhour \d|of (?:ICU )?admission": (
        "Lactate above 2 mmol/L from 6 hours before to 24 hours after ICU admission"
    ),
    r"\bdischarge": "In hospital at time zero",
}


def example_for(text: str) -> str | None:
    return next((example for cue, example in BY_CUE.items() if re.search(cue, text[:600], re.IGNORECASE)), None)
