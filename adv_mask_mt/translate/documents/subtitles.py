"""SRT and WebVTT. The text of each cue is replaced where it stands, and every other character stays.

pysubs2 is not used: it writes a file anew, without the cues' own numbers, their settings, notes and most tags.
"""

import html
import re
from collections.abc import Sequence

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import LINE_END, decode
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Source, written

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = re.compile(rf"[ \t]*({_TIME})[ \t]*-+>[ \t]*{_TIME}")
_CODE = re.compile(
    r"(\n|\\[Nh]|<rt>[^<]*(?:</rt>)?|</?[a-zA-Z][^<>\n]*>|<\d[\d:.]*>|\{\\[^{}\n]*\}|\{/?[biu]\})"  # rt: a reading aid
)
_TAG = re.compile(r"[<{](/?)([a-zA-Z]+)")


def parse(source: Source) -> Parsed:
    text = decode(source.data, source.name, source.encoding)
    newline = first[0] if (first := LINE_END.search(text)) else "\n"
    lines = LINE_END.split(text)
    is_vtt = text.lstrip("\ufeff \r\n").startswith("WEBVTT")
    cues = _cues(lines, is_vtt, source.name)
    unescape, escape = (html.unescape, _escape_vtt) if is_vtt else (str, _escape_srt)
    passages = []
    for number, cue in enumerate(cues, 1):
        parts = _CODE.split("\n".join(lines[cue]))
        content: Content = [_code(part) if index % 2 else unescape(part) for index, part in enumerate(parts)]
        label = "" if is_vtt or cue.start < 2 else lines[cue.start - 2].strip("\ufeff \t")
        start = _TIMING.findall(lines[cue.start - 1].lstrip("\ufeff"))[0]
        passages.append(Passage(f"cue {label if label.isdecimal() else number} at {start}", content, wrapped=True))

    def save(contents: Sequence[Content]) -> bytes:
        new = list(lines)
        for cue, passage, content in reversed(list(zip(cues, passages, contents, strict=True))):
            if content != passage.content:
                new[cue] = filter(str.strip, written(content, escape).split("\n"))  # a blank line would end the cue
        return newline.join(new).encode()

    return Parsed(passages, save)


def _cues(lines: Sequence[str], is_vtt: bool, name: str) -> list[slice]:
    """The lines of text in each cue. SRT is often edited by hand, so its text may go on after a blank line."""
    timings = []
    for index, line in enumerate(lines):
        if _TIMING.match(line.lstrip("\ufeff")):
            timings.append(index)
        elif re.match(r"\W*\d.*-->", line):
            raise InputError(f"{name}, line {index + 1}: expected a timing such as 00:00:01,200 --> 00:00:03,900")
    if not timings and not is_vtt and "".join(lines).strip("\ufeff \t"):
        raise InputError(f"{name}: has no subtitles. If it is plain text, end its name in .txt.")
    cues: list[slice] = []
    for timing, stop in zip(timings, [*timings[1:], len(lines)], strict=False):
        if stop < len(lines) and lines[stop - 1].strip("\ufeff \t").isdecimal():
            stop -= 1
        below = range(timing + 1, stop)
        if is_vtt:
            cues.append(slice(below.start, next((index for index in below if not lines[index]), stop)))
        else:
            cues.append(slice(below.start, 1 + max((index for index in below if lines[index].strip()), default=timing)))
    return cues


def _code(markup: str) -> Code:
    if markup in ("\n", r"\N", r"\h"):
        return Code("break", markup)
    if markup.startswith("<rt>") or not (tag := _TAG.match(markup)):
        return Code("mark", markup, series="cue")
    if tag[2] == "v":  # another speaker
        return Code("wall", markup)
    return Code("close" if tag[1] else "open", markup, tag[2].lower())


def _escape_vtt(text: str) -> str:
    return html.escape(text, quote=False)


def _escape_srt(text: str) -> str:
    """SRT has no escapes, and an arrow would start a cue."""
    return text.replace("-->", "→")
