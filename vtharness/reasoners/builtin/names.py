"""What a name stands for: a condition that the terminology lists, or something that only needs its codes."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import pairwise

from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import Terminology, words_of

Key = tuple[str, ...]

# They make a condition narrower than any list of its codes.
GRADES = frozenset(
    """severe severely moderate moderately mild serious significant significantly advanced poorly relevant marked
    symptomatic refractory inadequately uncontrolled controlled""".split()
)
ALLERGY = Regex(r"(?i)allerg(?:y|ies|ic)|hypersensitiv(?:e|ity)|intoleran(?:t|ce)")
BODY_PARTS = frozenset(
    """head neck face eye eyes ear ears nose mouth throat chest abdomen pelvi back spine shoulder arm arms elbow wrist
    hand hands hip hips leg legs knee ankle foot feet limb extremity joint skin brain heart lung liver kidney
    stomach colon breast uteru bladder prostate""".split()
)
_SAME = {
    **{"renal": "kidney", "hepatic": "liver", "cardiac": "heart", "pulmonary": "lung", "disorder": "disease"},
    **{
        "illnes": "disease",
        "illnesse": "disease",
        "malignancy": "cancer",
        "malignancie": "cancer",
        "bleeding": "hemorrhage",
    },
    **{"bleed": "hemorrhage", "transplantation": "transplant", "arthroplasty": "replacement", "gi": "gastrointestinal"},
    **{"i": "1", "ii": "2", "arterial": "artery", "venou": "vein", "dependency": "dependence"},
    **{"problem": "disease", "condition": "disease", "pathology": "disease"},
}
_CLINICAL_END = Regex(
    r"(?:itis|osis|[aeiy]sis|emia|pathy|omas?|plasia|plegia|paresis|algia|uria|penia|trophy|megaly|rrhea|pnea"
    r"|lepsy|phobia|ectomy|plasty|tomy|stomy|scopy|therapy|mab|nib|cele|ptysis|opia|thorax|ism)$"
)
_HEADS = frozenset(
    """disease syndrome infection cancer tumor neoplasm failure insufficiency impairment dysfunction deficiency deficit
    injury trauma fracture dislocation lesion ulcer hemorrhage pain surgery operation transplant
    replacement repair resection ablation graft bypass stent device prosthesi pacemaker anomaly abnormality
    malformation deformity defect obstruction perforation rupture effusion edema embolism
    thrombu thrombi infarction ischemia aneurysm hernia abscess fistula cyst polyp palsy block arrhythmia tachycardia
    hypertension diabete dementia depression abuse dependence addiction intolerance allergy torsion burn wound
    pathology metastase asthma pneumonia angina shock stroke seizure headache incontinence retardation
    disability anesthesia injection transfusion vaccination vaccine irradiation radiation inhibitor agonist
    antagonist blocker pregnancy gestation delivery abortion cirrhosi hypersensitivity loss obesity
    tear contracture instability regurgitation occlusion detachment degeneration cataract glaucoma
    fibrillation implant procedure drug agent medication event complication symptom disturbance delay
    handicap malposition prolapse hemorrhoid scar stone calculi infarct sprain amputation fusion catheter labor
    nausea vomiting""".split()
)
_HEADS_ALONE = frozenset(
    """disease syndrome failure insufficiency impairment dysfunction deficiency deficit lesion device anomaly
    abnormality defect pathology inhibitor agonist antagonist blocker loss block repair
    replacement dependence intolerance instability therapy diagnosi analysi prognosi basi
    procedure drug agent medication event complication symptom disturbance delay""".split()
)
# No list of codes tells these, though one may tell a grade.
_OF_CONTROL = frozenset(("uncontrolled", "controlled", "relevant", "significant", "serious"))
_JOINING = frozenset(("or", "and", "with", "without", "to", "by", "due"))
_UNCERTAIN = Regex(r"(?i)\b(?:\w{3,}(?<!a)ly|like|potential|apparent)\b")
_VAGUE = frozenset(
    """systemic medical chronic acute underlying major minor general physical organic known unstable stable primary
    secondary associated related specific certain important life threatening terminal investigational
    experimental oral topical prescription prescribed health adverse preexisting existing comorbid interfering
    prohibited other compromised poor good bad high low insufficient adequate inadequate""".split()
)


@lru_cache(maxsize=100_000)
def _folded(word: str) -> str:
    word = "".join(letter for letter in unicodedata.normalize("NFKD", word) if not unicodedata.combining(letter))
    word = re.sub(r"[ao]e(?=\w\w)", "e", word).replace("isation", "ization").replace("tumour", "tumor")
    word = re.sub(r"ies$", "y", word).removesuffix("s") if len(word) > 4 else word
    return _SAME.get(word, word)


def key_of(name: str) -> Key:
    """The same for British and American spelling, singular and plural, "renal" and "kidney"."""
    return tuple(_folded(word) for word in words_of(re.sub(r"['’`]s\b", "", name)) if word != "the")


class Names:
    def __init__(self, terminology: Terminology) -> None:
        self._terminology = terminology
        self._names = [
            each
            for group in (terminology.drugs, terminology.classes, terminology.measurements, terminology.conditions)
            for name, one in group.items()
            for each in (name, *one.names)
        ]
        self._known = [name.lower() for name in self._names]
        self.nearest = lru_cache(maxsize=1_000)(self._nearest)

    @cached_property
    def _listed(self) -> dict[Key, str]:
        return {key_of(each): name for name, one in self._terminology.conditions.items() for each in (*one.names, name)}

    @cached_property
    def openings(self) -> set[Key]:
        return {key[:length] for key in self._listed for length in range(1, len(key) + 1)}

    @cached_property
    def spellings(self) -> set[str]:
        scores = [each for name, one in self._terminology.scores.items() for each in (name, *one.names)]
        every = [words_of(name) for name in (*self._names, *scores)]
        return {word for words in every for word in (*words, *map("-".join, pairwise(words)))}

    def listed(self, name: str) -> str | None:
        """The terminology's own name for it. "Cancer of the breast" is breast cancer."""
        key = key_of(name)
        if key not in self._listed and key.count("of") == 1:
            key = key[key.index("of") + 1 :] + key[: key.index("of")]
        return self._listed.get(key)

    def _nearest(self, name: str) -> str | None:
        alike = [known for known in self._known if known[0] == name[:1] and abs(len(known) - len(name)) < 4]
        return next(iter(get_close_matches(name, alike, 1, 0.8)), None)

    def is_codable(self, name: str, is_announced: bool = False) -> bool:
        """Whether it names a condition or treatment exactly enough that a list of codes is all it lacks.

        Announced by "history of", "patients with" or "use of", any word or two that are not vague name one.
        """
        said, key = words_of(name), key_of(name)
        if (
            not key
            or (said[0].startswith("non") and len(key) < 3)
            or _OF_CONTROL & set(said)
            or _UNCERTAIN.search(name)
        ):
            return False
        if ALLERGY.match(name) and "to" in key:
            return not {"study", "component", "ingredient", "excipient", "investigational"} & set(key)
        head = key[: next((place for place, word in enumerate(key) if word in ("of", "in", "on")), None)]
        if not head or len(key) > 6 or re.search(r"[,;/]", name) or _JOINING & set(key):
            return False
        if ({"in", "on"} & set(key) and key[-1] not in BODY_PARTS) or set(key) - _HEADS_ALONE <= _VAGUE | GRADES:
            return False
        ends_known = any(head[start:] in self._listed for start in range(len(head))) and head[-1] != "aids"
        is_clinical = head[-1] in _HEADS or any(_CLINICAL_END.search(head[-1] + s) for s in ("", "s"))
        return ends_known or is_clinical or (is_announced and len(key) <= 2 and not _VAGUE & set(key))


@lru_cache(maxsize=8)
def names_of(terminology: Terminology) -> Names:
    return Names(terminology)


def is_acronym(short: str, words: Sequence[str]) -> bool:
    initials = "".join(word[0] for word in words if word not in ("of", "and", "the", "s"))
    return len(short) > 1 and short.casefold().removesuffix("s") in (initials, initials.removesuffix("s"))
