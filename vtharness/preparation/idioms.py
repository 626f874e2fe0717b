"""Everyday turns of phrase, each rewritten into words that the reader knows. They apply in order."""

import re

from vtharness.preparation.phrases import RULES, VERBS

_VERB, _WHICH = "|".join(VERBS.values()), "|".join(RULES.values())
_THEM = r"[,.;] (?:so |please |(?:can|could) you )*"
_BEFORE_START = r"(?:that are |which are )?(?:before|earlier than) (?:the |their )?(?:start|admission|admit)s?"
_AROUND = {
    r"^dry[- ]run:? |\bit make sense to\b|\baccordingly\b|\ba patient's\b": "",
    r"[.;] (?:after that|afterwards|then|next|finally),? ": ". ",
    rf"(?:^|(?<=:) )1\) (?={_VERB})": " ",
    rf",? [2-9]\) (?={_VERB})": "; ",
    r"\b((?:blank|null)\b[^,.;]+?),? (?:but|and) keep the rows": r"\1",
}
_STATED = {
    rf"^(?:the |our )?(\w+) (?:ha(?:ve|s)|contains?) (?:an? (?:bunch|lot) of |lots of |some |many )?(?!no )([^,.;]+)"
    rf"{_THEM}({_VERB}) (?:them|those)\??": r"\3 \2 in \1",
    rf"^(?:some |many )?(\w+) have no ([^,.;]+){_THEM}(?:{VERBS['infer']}) (?:it|them)": r"infer missing \2 in \1",
    rf"^(\S+) means missing (in [^,.;]+){_THEM}blank (?:them|those)(?: out)?": r"blank \1 \2",
    r"^(?:if|when|where) a patient has (?:more than one|several|multiple) (\w+) on the same day,? keep": (
        r"merge same-day \1 keeping"
    ),
    r"^(?:if|when|where) an? (\w+) ends before it starts, (?:clear|blank|null) the end": r"blank \1 end before start",
}
_STEPS = {
    rf"\b(?:discharge|end) (?:time|date)s? {_BEFORE_START}(?: (?:time|date)s?)?": "ends before starts",
    r"\bmake ([^,.;]+) (?:consistent|uniform)": r"standardise \1",
    r"^(?:i|we) (?:need|want) ([^,.;]+) in (\S+/\S+)": r"convert \1 to \2",
    r"\b(?:change|convert) ([^,.;]+?) (?:from \S+/\S+ )?(?:in)?to (\S+/\S+)": r"convert \1 to \2",
    r"(?<=identical) in (?:every|all) columns?": "",
    rf"^keep (?:only |just )?the ({_WHICH}) (\w+) for each ([^.;]+)": r"dedupe by \3 keeping the \1 by \2",
    rf"(?:down )?(?:in)?to the ({_WHICH})(?: one)?(?=$|[,.;])": r"keeping the \1",
    r"\b(?:stitch|join|link|merge|combine) transfers(?: together| into (?:one|a single) stay)?(?=$|[,.;])": (
        "merge overlapping encounters into one span"
    ),
    r"\binto (?:one|a single) (?:episode|continuous stay)": "into one span",
    r"\bdo (?:the )?(?:standard |usual )?cleaning (?:on|of)": "clean",
    r"(?:make sure|ensure)(?: that)? there are no": "drop",
    r",? ?(?:if (?:there are any|any|needed|necessary)|where (?:needed|possible|you can)|thanks|thank you)\b": "",
    r"^(?:first(?:ly)?|to start),? ": "",
    rf"^there (?:are|is) ([^,.;]+)[,.;] (?:so |please )?({_VERB}) (?:them|it|those)": r"\2 \1",
    r"^(?:compute|calculate|measure|estimate) ([^,.;]+)[,.;] (?:so )?(.+?)\.?$": r"\2 for \1",
    r"keep (?:only |just )?(?:the |one )?(\w+ )?(\w+) (?:per patient (?:per|and|each) day|(?:per|o[fn] each) day)": (
        r"merge same-day \2 keeping the \1"
    ),
    r",? (?:and )?(?:by )?merg(?:e|ing) (?:their |the )?spans": " into one span",
    r"(?:by|using|with|under) (?:the )?(?:rule ([\w ]+)|([\w ]+) rule)": r"keeping the \1\2",
    r"keeping the span": "into one span",
    r" so that (?:each|every) test has (?:one|a single|the same) unit": "",
    r"^before ([^,]+), (.+)": r"\2 then \1",
    r"^(?:after|once) ([^,]+), (.+)": r"\1 then \2",
    r"^(.+?),? after (?!that)(.+)": r"\2 then \1",
    rf",? before (?=(?:you )?(?:{_VERB})\b)(?:you )?": " then ",
}


def plainly(text: str) -> str:
    for pattern, plain in (_AROUND | _STATED | _STEPS).items():
        text = re.sub(pattern, plain, text)
    return text.strip()
