"""Times `vtharness check` on hostile protocols that stay within the stated limits.

    python -m benchmark.criteria.hostile [NAME ...]

Each runs in a new process, and is timed by its CPU seconds. It exits 1 if one crashes or takes more than 10 s.
"""

import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmark.criteria.leaf import PROTOCOL
from vtharness.contracts import limits

SECONDS = 10
VOCABULARY = """warfarin aspirin creatinine diabetes stroke age women or and with without no not , ; ( ) : of in the
    30 2 days before after time zero > <= mg/dL prior history any all most recent given ordered following severe zork
    unless if then admission ICU between to at least rise within hours currently oral daily positive such as
    = /""".split()


def repeated(phrase: str, words: int = limits.SENTENCE_WORDS - 4) -> str:
    return " ".join((phrase.split() * words)[:words])


def criteria(each: Callable[[int], str], count: int = limits.CRITERIA) -> str:
    """As many as fit, and no two alike, so that no reading is reused."""
    lines = [f"- {each(number + 1)}\n" for number in range(count)]
    while sum(len(line.encode()) for line in lines) > limits.PROTOCOL_BYTES - len(PROTOCOL):
        lines.pop()
    return PROTOCOL.format(side="Exclusion", text="".join(lines))


def salad(number: int, words: int) -> str:
    chosen = random.Random(number).choices(VOCABULARY, k=words)
    return " ".join(word for place, word in enumerate(chosen) if word != "(" or chosen[:place].count("(") < 10)


def filled(opening: str, unit: Callable[[int], str]) -> str:
    """The largest file: the unit again and again, under a heading."""
    parts, size = [PROTOCOL.format(side="Inclusion", text="- Adults\n"), opening], 1_000
    while (size := size + len(part := unit(len(parts)))) < limits.PROTOCOL_BYTES and len(parts) < 19_000:
        parts.append(part)
    return "".join(parts)


CASES: dict[str, Callable[[], str]] = {
    "ordinary": lambda: criteria(lambda n: f"Warfarin or apixaban given in the {n} days before time zero"),
    "ordinary-conditions": lambda: criteria(lambda n: f"History of stroke, TIA or severe asthma within {n} days"),
    "ambiguous-lists": lambda: criteria(lambda n: f"{repeated('warfarin or aspirin , heparin')} {n} days"),
    "ambiguous-names": lambda: criteria(lambda n: f"{repeated('zork or blip of frob with')} x{n} (ICD-10 I50)"),
    "ambiguous-marks": lambda: criteria(lambda n: f"{repeated('any prior recorded')} age over {n}"),
    "ambiguous-tests": lambda: criteria(lambda n: f"{repeated('women age over 5 or under 9 and')} {n}"),
    "ambiguous-short": lambda: criteria(lambda n: f"{repeated('no prior stroke , aspirin or', 24)} age over {n}"),
    "salad": lambda: criteria(lambda n: salad(n, limits.SENTENCE_WORDS - 30)),
    "short-salad": lambda: criteria(lambda n: salad(n, 12)),
    "brackets": lambda: criteria(lambda n: f"{'( aspirin or ' * 11} age over {n} {') ' * 11}"),
    "sub-items": lambda: criteria(
        lambda n: "Any of the following:" + "".join(f"\n  - stroke or aspirin, age over {n + k}" for k in range(38))
    ),
    "sentences": lambda: criteria(lambda n: f"Age over {n}. " + "Patients without a value are excluded. " * 50),
    "codes": lambda: criteria(
        lambda n: f"Prior thing{n} (ICD-10 {', '.join(f'K{10 + k % 89}.{(n + k) % 97}' for k in range(240))})"
    ),
    "one-code-list": lambda: criteria(lambda _: f"Prior it (SNOMED {', '.join(map(str, range(10**6, 1_100_000)))})", 1),
    "one-word": lambda: criteria(lambda _: "a" * 990_000, 1),
    "one-number": lambda: criteria(lambda _: "Age over " + "1," * 490_000, 1),
    "background": lambda: filled("\n## Background\n", lambda n: salad(n, 14).capitalize() + ".\n"),
    "unheaded-prose": lambda: filled("\n## Notes\n", lambda n: f"Zork blip frob{n} was seen at the site by all.\n\n"),
    "arms": lambda: PROTOCOL.format(side="Inclusion", text="- Adults").replace(
        "- Heparin:", "".join(f"- A{n}: {repeated('warfarin or aspirin ,')} {n}\n" for n in range(48)) + "- Heparin:"
    ),
    "outcomes": lambda: (
        PROTOCOL.format(side="Inclusion", text="- Adults\n\n## Outcomes\n")
        + "".join(f"- {repeated('zork or death of frob with', 150)} {n}\n" for n in range(900))
    ),
}


def timed(text: str) -> tuple[float, int, str]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "protocol.md")
        file.write_text(text, "utf-8")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [sys.executable, "-m", "vtharness", "check", str(file)],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (3 * SECONDS, 3 * SECONDS)),
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, done.returncode, ((done.stderr or done.stdout).strip().splitlines() or [""])[-1]


def main() -> int:
    failed = False
    for name in sys.argv[1:] or CASES:
        text = CASES[name]()
        seconds, code, said = timed(text)
        is_bad = seconds > SECONDS or code not in (0, 2, 3)
        failed |= is_bad
        print(f"{name:20} {len(text.encode()):9,} bytes {seconds:5.1f} s  exit {code} {'FAILS ' * is_bad} {said[:70]}")
        sys.stdout.flush()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
