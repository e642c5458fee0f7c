"""SRT and WebVTT. The text of each cue is replaced where it stands, and every other character stays.

pysubs2 is not used: it writes a file anew, without the cues' own numbers, their settings, notes and most tags.
"""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import LINE_END, decode
from adv_mask_mt.translate.documents.breaks import has_ended
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Source, written

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = re.compile(rf"[ \t]*({_TIME})[ \t]*-+>[ \t]*{_TIME}")
_CODE = re.compile(
    r"(\n|\\[Nh]|<rt>[^<]*(?:</rt>)?|</?[a-zA-Z][^<>\n]*>|<\d[\d:.]*>|\{\\[^{}\n]*\}|\{/?[biu]\})"  # rt: a reading aid
)
_TAG = re.compile(r"[<{](/?)([a-zA-Z]+)")
_EDGE = r"(?:</?[a-zA-Z][^<>\n]*>|\{[\\/biu][^{}\n]*\}|\.{3}|[… ]){0,20}"
_OPENING, _CLOSING = regex.compile(_EDGE), regex.compile(f"(?r){_EDGE}")
_COMMAS = tuple(",，、،")
_LONGEST_RUN = 4  # of cues. In a longer one, the words would drift away from their times.


class _Cue(NamedTuple):
    """A cue's text, apart from the markup and the dots that stand before and after all of its words."""

    before: str
    words: str
    after: str

    @classmethod
    def of(cls, lines: Sequence[str]) -> "_Cue":
        text = "\n".join(lines)
        start = _OPENING.match(text).end()
        end = _CLOSING.match(text, start).start()
        return cls(text[:start], text[start:end], text[end:])

    @property
    def ends_a_sentence(self) -> bool:
        return has_ended(self.words + _CODE.sub("", self.after))

    def runs_into(self, other: "_Cue") -> bool:
        """A caption may lack its full stop, so there must be a sign. No tag may open in one cue and end in the next."""
        if not all(each.words and set(_CODE.findall(each.words)) <= {"\n"} for each in (self, other)):
            return False
        if has_ended(self.words) or _CODE.findall(self.before) != _CODE.findall(other.before):
            return False
        return other.words[0].islower() or (self.words.endswith(_COMMAS) and other.words[0].isalnum())


def parse(source: Source) -> Parsed:
    text = decode(source.data, source.name, source.encoding)
    newline = first[0] if (first := LINE_END.search(text)) else "\n"
    lines = LINE_END.split(text)
    is_vtt = text.lstrip("\ufeff \r\n").startswith("WEBVTT")
    places = _cues(lines, is_vtt, source.name)
    source.check_text(lines[index] for place in places for index in range(place.start, place.stop))
    cues = [_Cue.of(lines[place]) for place in places]
    unescape, escape = (html.unescape, _escape_vtt) if is_vtt else (str, _escape_srt)

    def content_of(text: str) -> Content:
        return [_code(part) if index % 2 else unescape(part) for index, part in enumerate(_CODE.split(text))]

    def passage_of(run: range) -> Passage:
        """All that stands between the words of two cues is one line break, in which CR ends the lines."""
        content, rest = Content(), cues[run.start].before + cues[run.start].words
        for index in run[1:]:
            between = lines[places[index - 1].stop : places[index].start]
            joint = "\r".join([cues[index - 1].after, *between, cues[index].before])
            content += [*content_of(rest), Code("break", joint)]
            rest = cues[index].words
        content += content_of(rest + cues[run[-1]].after)
        timing = places[run.start].start - 1
        label = "" if is_vtt or not timing else lines[timing - 1].strip("\ufeff \t")
        start = _TIMING.findall(lines[timing].lstrip("\ufeff"))[0]
        return Passage(f"cue {label if label.isdecimal() else run.start + 1} at {start}", content, wrapped=True)

    runs = list(_runs(cues))
    passages = list(map(passage_of, runs))

    def save(contents: Sequence[Content]) -> bytes:
        new = list(lines)
        for run, passage, content in reversed(list(zip(runs, passages, contents, strict=True))):
            if content != passage.content:
                filled = filter(str.strip, written(content, escape).split("\n"))  # a blank line would end the cue
                new[places[run.start].start : places[run[-1]].stop] = "\r".join(filled).split("\r")
        return newline.join(new).encode()

    return Parsed(passages, save)


def _runs(cues: Sequence[_Cue]) -> Iterator[range]:
    """The cues that are translated together: one alone, or a few in the last of which a sentence ends."""
    first = 0
    while first < len(cues):
        last = first
        while last + 1 < min(len(cues), first + _LONGEST_RUN) and cues[last].runs_into(cues[last + 1]):
            last += 1
        while last > first and not cues[last].ends_a_sentence:
            last -= 1
        yield range(first, last + 1)
        first = last + 1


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
