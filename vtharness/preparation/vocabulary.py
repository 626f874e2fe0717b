"""The words of requests, as patterns, by what they mean. One with two meanings, such as "outliers", is in none."""

import re
from collections.abc import Iterable

# Quoted text stands in a clause as its number between these marks.
QUOTED = r"«\d+»"
NUMBER = r"-?\d+(?:\.\d+)?"


def _forms(verbs: str) -> str:
    """Each verb also with -ed and -ing."""

    def forms(verb: str) -> str:
        stem, _, particle = verb.partition(" ")
        ends = {"e": "(?:e|ed|ing)", "y": "(?:y|ied|ying)"}.get(stem[-1], f"(?:{stem[-1]}?(?:ed|ing))?")
        return re.sub("[ey]$", "", stem) + ends + f" {particle}" * bool(particle)

    return "|".join(map(forms, sorted(verbs.split(", "), key=len, reverse=True)))


def any_of(names: Iterable[str]) -> str:
    return "|".join(re.escape(name) for name in sorted(names, key=lambda name: (-len(name), name))) or "(?!)"


VERBS = {
    "drop": _forms(
        "drop, remove, zap, lose, delete, discard, eliminate, exclude, purge, omit, ditch, toss, toss out, chuck, "
        "chuck out, scrap, kill, nuke, prune, strip, strip out, cut, cut out, get rid of, filter out, throw out, "
        "throw away, take out, weed out, kick out, screen out, leave out, get out, do away with"
    )
    + "|thrown (?:out|away)|taken out|gone",
    "blank": _forms("blank, blank out, null out, nullify, clear, clear out, mask, empty out, unset, na out")
    + "|null(?:ed|ing)?(?= |$)",
    "set": _forms("set, treat, mark, turn, replace, change, swap, switch"),
    "dedupe": r"de-?dup(?:e|ed|ing|licat(?:e|ed|ing|ion))?|uniquify",
    "map": _forms(
        "map, remap, standardi[sz]e, normali[sz]e, harmoni[sz]e, canonicali[sz]e, homogeni[sz]e, unify, rename, "
        "relabel, recode, align, translate, match, match up, conform, reconcile, crosswalk, line up"
    )
    + "|(?:standardi|normali|harmoni)[sz]ation",
    "convert": _forms("convert, put, express, rescale, bring, transform") + "|conversions?",
    "infer": _forms(
        "infer, impute, fill, fill in, fill out, backfill, back-fill, predict, recover, work out, figure out, guess, "
        "deduce, derive, reconstruct, restore, populate"
    )
    + "|imputation",
    "merge": _forms(
        "merge, consolidate, combine, collapse, roll up, roll, fold, squash, condense, stitch, glue, lump, fuse"
    ),
    "ready": _forms(
        "clean, clean up, cleanse, tidy, tidy up, prepare, prep, preprocess, pre-process, fix, fix up, "
        "scrub, saniti[sz]e, sort out, straighten out, deal with, handle, take care of, resolve, whip, correct, repair"
    )
    + "|clean-?up",
}
VERB = "|".join(VERBS.values())
OBJECTS = {
    "duplicates": r"(?:(?:exact|identical|full|complete)(?:l?y)? )?(?:duplicat(?:ed?s?|ions?)|dupe?s|repeat(?:ed|s))"
    r"|identical",
    "sentinels": r"(?:sentinel|place-?holder)(?:s| dates?| times?| codes?| numbers?)?",
    "impossible": r"(?:(?:physiologically|biologically|clinically|physically|medically) )?"
    r"(?:impossible|implausible|invalid)",
    "same day": r"same[- ]day|overlapping",
    "units": r"(?:measurement )?units?(?: of measure(?:ment)?s?)?(?: column| field)?|uoms|scale",
    "class": r"(?:(?:patient|encounter|visit) )?class(?:es)?|(?:admission|encounter|visit|patient) types?",
    "names": r"(?:names?|labels?|naming|spellings?)(?: column| field| variants)?",
}
SUBJECTS = {
    "labs": r"lab(?:oratory|s)?(?: (?:tests?|results?|events?|work))?|blood ?(?:work|tests?)|bloods",
    "vitals": r"vitals?(?: signs?)?",
    "measurements": r"measurements?|observations?",
    "encounters": r"(?:hospital )?(?:encounters?|visits?|admissions?|stays?)|encs?|hospitali[sz]ations",
    "drugs": r"drugs?|medications?|meds",
    "diagnoses": r"diagnos[ie]s",
    "procedures": r"procedures?",
}
SPAN = (
    r"(?:into|as) (?:one|a single) span"
    r"|(?:(?:running|that runs|spanning|covering|with|using|taking) )?(?:from )?(?:the )?(?:earliest|first|min)"
    r" (?:start|admit|admission|arrival)(?: time)? (?:to|through|until|and) (?:the )?(?:latest|last|max)"
    r" (?:end|discharge)(?: time)?"
    r"|(?:spanning|covering|that (?:spans|covers))"
    r" (?:them all|all of them|both|the (?:whole|full|entire) (?:period|time|span))"
)
PURPOSE = (
    r"(?:for(?: counting)?|ahead of|before|to (?:compute|calculate|count|measure|estimate))"
    r" (?:an? |the |our |my )?(?:\d+[- ]day )?(?:(?:downstream|statistical|cohort|research) )?"
    r"(?:(?:analys[ie]s|analytics|study|research|modell?ing|use|regression|stats|paper|project)(?: team)?"
    r"|(?:revisit|re-?admission|readmit|return[- ]visit)s?"
    r"(?: (?:rates?|analysis|study|outcome|metric|measure|model|counts?))?)"
)
READY = (
    r"(?:analysis|research|study|model)[- ](?:ready|grade)|ready(?: to (?:use|go|analy[sz]e))?|fit|suitable|usable"
    r"|presentable"
    r"|in(?:to)? (?:good |decent )?shape"
)
TO_STANDARD = (
    r"(?:(?:on|in)?to|in|on|with|for|against|using) (?:the |their |our |your |a |its )?"
    r"(?:(?:standard(?:i[sz]ed)?|canonical|common|preferred|consistent|same|single|one|controlled)"
    r"(?: terminology| vocab(?:ulary)?| terms| concepts| ones?| list| set of)?|terminology|vocab(?:ulary)?|terms)"
    r"|(?<!from )standard(?=(?: test| lab)? (?:unit|name)s?|(?: \w+)? clean)"
)
OF_ALL = (
    r"(?:this|whole|entire) (?:data ?set|database|db|extract|source|thing|lot)|database"
    r"|(?:all(?: the)?|every|each) tables?"
)
OF_TESTS = r"tests?|analytes?|assays?|results?"
PART_WORDS = {
    **dict.fromkeys(("patient", "person", "pt", "patient id"), "patient"),
    **dict.fromkeys(("test", "label", "name", "drug", "analyte", "test name"), "label"),
    **dict.fromkeys(("time", "timestamp", "start", "start time", "collection time", "draw time"), "time"),
    **dict.fromkeys(("value", "result"), "value"),
    **{one: one for one in ("unit", "class", "end", "encounter", "id")},
}
RULES = {
    "first": r"first|earliest|earlier|oldest|initial|1st",
    "last": r"last|latest|later|newest|newer|final|most recent(?:ly)?",
    "longest": r"longest|longer",
    "highest class": r"(?:highest|higher|most acute|most intensive|most serious)"
    r"(?:[- ](?:patient )?(?:class|acuity|level of care|priority|ranking|ranked))?",
}
RULE = "|".join(RULES.values())
FILLERS = frozenset(
    """a abbreviations about absent across actual actually again all along also altogether always an analyte analytes
    and any anything are around as assay assays at away basically be been being bit board both can case cases clearly
    code codes come coming completely corresponding crazy data dataset decent definitely different dirty down during
    each either empty ensure entire entirely entries entry even ever every everything everywhere extra extract feed
    field fields file for form from full get getting given got handful has have here home-grown homegrown i if in
    in-house inconsistent instances instead into is it its just kind kindly line lines little local made make making me
    messy missing mixed much must my need needed needs nice non-standard nonstandard now number numbers obvious
    obviously of on once one ones only onto our out over particular pesky plainly please pretty proper properly quickly
    quite raw readings really record recorded records relevant reported result results row rows separate sheet should
    silly simple simply single site's so sort spreadsheet state straight stuff stupid such sure table
    tables test tests that the their them there these they thing things this thoroughly those through throughout to
    together too totally true truly unwanted up us usual value values various want wanted way we well whatever when
    whenever where wherever which whichever whose wildly with within you your""".split()
)
OF_STATEMENTS = frozenset(
    """abbreviated amended apparently appear appearing appears arrive arrived arrives arriving believe between bug bunch
    by call called calls came chaos comes contain contains conventions corrected currently departments depending differ
    differently double dump duplicating enter enters error errors etl export exported feeds few finding five found four
    free-text glitch go goes had half hospital hospitals inconsistently interface issue like lis load loaded loads look
    looks lot lots many mess migration mistake mistakes mix moment mostly multiple new noticed occasionally often others
    partially partly patient patients people place plenty problem re-entered reason received registered resulted right
    same see seeing seem seems sends sent several show showing shows site sites some sometimes source sources spelled
    spelt spotted still stored system systems tend tends think three ton tons two typo typos under upstream use used
    uses using varies vary vendor vendors was ways were writes written wrong""".split()
)
"""They describe a fault. In a clause that has a verb, they might limit it."""
OF_ADVICE = frozenset(
    """advice advise affected am audit bad before best better change changed check consider contain contains could count
    curious describe did do does doing dry-run exist explain find first give go good happen happens how i'm idea issues
    know let like list look lose lost many may maybe might necessary or preparation preview problem problems quality
    recommend recommendation recommendations recommended report review rule safe see sense shall show step steps suggest
    suggestions summary tell think thoughts use was were what what's whether why will wise wondering worth would
    wrong""".split()
)
KEY_WORDS = """duplicate duplicates deduplicate encounter encounters admissions impossible implausible standardize
    standardise harmonize harmonise normalize normalise consolidate overlapping sentinel sentinels placeholder
    physiologically laboratory analysis convert missing keeping earliest longest results standard""".split()
"""A slip in one of these is corrected."""
