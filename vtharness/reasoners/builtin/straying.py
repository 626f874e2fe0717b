"""Sentences that say by themselves which part they are of, whatever section they have strayed into."""

import re

_OF_THE_METHOD = re.compile(
    r"(?i)\b(?:Cox|Poisson|Kaplan|Fine.Gray|A?IPT?W|propensity.scores?|regression|hazard ratios?|bootstrap\w*"
    r"|inverse.probability|doubly.robust|\d ?: ?\d+ (?:[\w-]+ ){0,2}match\w+)\b(?!-\d)"
)


def is_of_the_method(sentence: str) -> bool:
    return bool(_OF_THE_METHOD.search(sentence))
