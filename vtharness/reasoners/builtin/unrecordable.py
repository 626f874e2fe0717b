"""Tells a criterion that no record can show. It is waived by default, so one clinical word rules it out."""

import re

from vtharness.contracts.regex import Regex

_LANGUAGES = """english french spanish german dutch italian portuguese chinese mandarin cantonese japanese korean danish
    swedish norwegian finnish turkish arabic hebrew hindi russian polish greek thai"""
_SUBJECTS = Regex(
    r"consent|\bassent|(?:investigator|physician|clinician|doctor|team|researcher)s?'?s?'? (?:\w+ )?"
    r"(?:judge?ment|opinion|discretion|view)"
    r"|(?:judge?ment|opinion|discretion|view) of (?:the|inv)|\b(?:un)?willing"
    r"|\b(?:judge[ds]|deem(?:ed|s)|consider(?:ed|s))\b"
    r"|\b(?:un|in)?(?:able|likely|ability|capable) (?:to|of) (?:comply|adher|attend|understand|complet|cooperat|follow"
    r"|read|participate|return)"
    r"|\b(?:refus|agree|declin)\w* (?:to|of) (?:be )?(?:particip|take part|comply|sign|use|enrol|follow|attend)"
    r"|\b(?:patient|subject|participant)(?:'?s)? refusal|\bil?literate|\bliterate"
    rf"|\b(?:{'|'.join(_LANGUAGES.split())})\b.*\b(?:speak|language|fluen)|\blanguage barrier"
    rf"|\b(?:speak|read|writ|underst|fluen|proficien|communicat).*\b(?:{'|'.join(_LANGUAGES.split())})\b"
    r"|\b(?:particip|enrol|inclu)\w* .*\b(?:another|other|any|clinical|interventional) (?:\w+ ){0,2}"
    r"(?:trial|stud|research)"
    r"|\bprisoner|\bincarcerat|\bguardianship|\bcuratorship|\btutorship|\b(?:legal|judicial) protection"
    r"|deprived of (?:their )?liberty"
    r"|\bsocial security|\b(?:access to|owns?|ownership of) .*\b(?:phone|smartphone|telephone|internet|computer)"
    r"|\b(?:plan|intend|intention)\w* (?:to|of|on) (?:mov|relocat|travel)",
)
_ADMINISTRATIVE = frozenset(
    f"""a an the to of or and by in for from with their his her is are was be been being has have had who
    that which would could will must not no any other as on if either cannot can do does did we they at
    this it themselves patient patients participant participants subject subjects person persons people
    anyone those able unable ability inability capable incapable capacity lack lacks lacking absence
    without willing unwilling willingness unwillingness unlikely likely refuse refuses refused refusal
    decline declines declined withdrew withdrawn withdrawal give gives given giving gave provide
    provides provided providing provision obtain obtained sign signs signed signing written verbal oral
    informed valid consent consents consented consenting assent form documented available legal legally
    authorised authorized representative surrogate proxy guardian next kin investigator investigators
    physician clinician doctor team treating attending principal site local responsible s judgement
    judgment opinion discretion view judged judges deemed deems considered considers clinical unsuitable
    suitable inappropriate appropriate unfit unsafe reason reasons condition circumstance make makes
    making render renders preclude precludes interfere participation participate take part study trial
    research comply adhere attend understand protocol procedures requirements visits follow up enrolment
    enrollment complete completing finish instructions schedule cooperate communicate known thought felt
    believed expected excluded exclude included include eligible ineligible required require also
    otherwise candidate poor
    {_LANGUAGES} language languages barrier barriers speak speaks speaking speaker speakers spoken native non fluent
    fluently fluency proficient proficiency read reads reading write writes writing understands understanding
    understood comprehend sufficient sufficiently adequate adequately enough well literate illiterate
    agree agrees agreed agreement refusing voluntary voluntarily freely dated date document documents inform icf
    prior before after all each specific related scheduled assessments questionnaires questionnaire surveys
    parent parents guardians caregiver applicable individuals individual volunteers own both nature purpose
    information compliance complying adherence adhering completion return failure anything may might should
    prevent prevents place put puts risk increased full fully confound results researcher researchers
    another current currently concurrent simultaneous simultaneously previous previously participating participated
    enrolled inclusion interventional trials studies during period duration throughout entry screening
    prisoner prisoners incarcerated incarceration under guardianship curatorship tutorship protection deprived liberty
    judicial administrative decision affiliated affiliation beneficiary social security system scheme
    access owns ownership phone smartphone telephone mobile internet computer
    plan plans planning planned intend intends intending intention move moving relocate relocating travel
    out area involvement provider""".split()
)


_NUMBER = r"(?:\d+|an?|one|two|three|four|five|six|twelve|thirty)"
_LENGTH = rf"(?:{_NUMBER} )?(?:minute|hour|day|week|month|year)s?"
_LIMIT = r"(?:[<>≤≥]=? ?|(?:less|more|greater|shorter|longer) than |at least |under |over |within )"
_FERTILE = (
    r"(?:(?:sexually active|premenopausal|fertile) )?(?:wom[ae]n|females?|males?|men)(?: (?:and|or) (?:women|men))?"
    r"(?: (?:patients|subjects|participants))?(?: of (?:child-? ?bearing|reproductive) (?:potential|age))?"
)
# Each is beyond records as a whole, though its words alone could be clinical, or an age.
_PHRASES = Regex(
    rf"(?:{_FERTILE} (?:must (?:be )?|(?:who are )?(?=unwilling|not willing)))?"
    r"\b(?:agree(?:s|ment)?|(?:un|not )?willing(?:ness)?|refus(?:al|es?)) to (?:use|practi[cs]e) "
    r"(?:(?:an?|highly|effective|adequate|acceptable|reliable|medically|appropriate|methods? of|forms? of) )*"
    r"(?:contraception|birth control|contraceptive (?:methods?|measures))"
    rf"|\b(?:liv(?:e|es|ing)|resid(?:e|es|ing|ence)) {_LIMIT}(?:{_LENGTH}|{_NUMBER} (?:miles|km))"
    r"(?: (?:travel|driving|drive|time|distance))* (?:of|from) the (?:study )?(?:clinic|site|cent(?:er|re)|hospital)"
)
_ANOTHER_TRIAL = Regex(
    r"\b(?:particip|enrol)\w* in (?:an?|another|other|any)\b(?: \w+){0,3} (?:trials?|study|studies)\b"
    r"|\b(?:use|receipt) of (?:an?|another|other|any|any other) investigational (?:drug|product|agent|device)s?\b"
)
_OF_A_TRIAL = Regex(
    rf"\b(?:within|in|during) (?:the )?(?:(?:last|past|previous|preceding|next) )?{_LENGTH}\b"
    r"|\b(?:(?:use|receipt) of (?:\w+ ){1,2})?(?:investigational|experimental)(?: (?:drug|product|agent|device)s?)?"
    r"|\b(?:drug|device) (?=trial|stud)|\brandomi[sz]ation\b"
)


def is_unrecordable(text: str) -> bool:
    """Consent, language, willingness, plans or judgement, and no clinical word beside it."""
    text = text.replace("’", "'").lower()
    rest, phrases = _PHRASES.subn(" ", text) if len(text) < 2_000 else (text, 0)
    is_trial = len(text) < 2_000 and bool(_ANOTHER_TRIAL.search(rest))
    said = set(re.findall(r"[^\W_]+", _OF_A_TRIAL.sub(" ", rest) if is_trial else rest))
    return said <= _ADMINISTRATIVE and bool(phrases or is_trial or _SUBJECTS.search(text[:2_000]))
