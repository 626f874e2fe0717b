"""R Markdown and Quarto as plain Markdown. No code is run, so whatever code would print is unreadable."""

import re

from vtharness.documents.blocks import UNREADABLE

_SIGNS = {"geq": "≥", "ge": "≥", "leq": "≤", "le": "≤", "gt": ">", "lt": "<", "times": "×", "mu": "µ", "pm": "±"}
_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_CHUNK = re.compile(r"^([ \t]*)(`{3,})[ \t]*\{.*?(?:^[ \t]*\2`*[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_INCLUDED = "Another file<!-- ask: The document takes in another file here, which is not read. Paste its text in. -->"


def read_rmarkdown(text: str) -> str:
    text = _CHUNK.sub(_printed, _FRONT_MATTER.sub(_title, text))
    text = re.sub(r"\{\{< *include [^\n]*", _INCLUDED, text)
    text = re.sub(r"`(?:r|\{\w+\}) [^`]*`", UNREADABLE, text)
    text = re.sub(r"(?m)^:{3,}.*$|^\\(?:newpage|clearpage|pagebreak)$|^\[\^[\w-]+\]:.*$", "", text)
    text = re.sub(r"(?m)\{(?:[#.][^{}\n]*|-)\} *$| ?\[-?@[^\[\]\n]*\]|\[\^[\w-]+\]", "", text)
    text = re.sub(r"(?m)^( *)(?:#\.|\(@\w*\)) ", r"\g<1>1. ", text)
    text = re.sub(r"(?<=\w)\^(-?\w+)\^", r"^\1", re.sub(r"(?<=\w)~(\w+)~", r"\1", text))
    return re.sub(r"\$(?=\S)([^$\n]+)(?<=\S)\$", _formula, text)


def _title(front_matter: re.Match[str]) -> str:
    title = re.search(r"(?m)^title: *(.+)", front_matter[1])
    return "# " + title[1].strip("\"' ") if title else ""


def _printed(chunk: re.Match[str]) -> str:
    if re.search(r"\bchild *[=:]", chunk[0]):
        return f"\n{_INCLUDED}\n"
    is_silent = re.search(r"(?i)\b(?:include|eval) *[=:] *f(?:alse)?\b", chunk[0])
    return "" if is_silent else f"\n{chunk[1]}{UNREADABLE}\n"


def _formula(formula: re.Match[str]) -> str:
    text = re.sub(r"\\([a-z]+)", lambda command: _SIGNS.get(command[1], command[0]), formula[1])
    return re.sub(r"\^\{(-?\d+)\}", r"^\1", text).replace("µ ", "µ")
