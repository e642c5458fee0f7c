"""Stand-ins for a translator. Each is a function of a segment's words, spaces and protected spans."""

import base64
import io
import re
import zipfile
from itertools import accumulate

from adv_mask_mt.translate.documents.document import open_document
from adv_mask_mt.translate.segments import Result

PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def result_of(segment, change):
    """`change` rewrites a list of texts and of the spans' numbers."""
    items, done = [], 0
    for number, span in enumerate(segment.protected):
        items += [*re.findall(r"\w+|\W", segment.text[done : span.start]), number]
        done = span.end
    items = change([*items, *re.findall(r"\w+|\W", segment.text[done:])])
    spans = segment.protected
    texts = [item if isinstance(item, str) else segment.text[spans[item].start : spans[item].end] for item in items]
    edges = [0, *accumulate(map(len, texts))]
    placed = {item: (edges[i], edges[i + 1]) for i, item in enumerate(items) if isinstance(item, int)}
    return Result("".join(texts), 0.0, placed=tuple(placed[number] for number in range(len(spans))))


def same(items):
    return items


def shout(items):
    return [item.upper() if isinstance(item, str) else item for item in items]


def saying(template):
    """Always answers with the template, in which {0} is the first span."""
    return lambda items: [int(part) if i % 2 else part for i, part in enumerate(re.split(r"\{(\d+)\}", template))]


def shuffling(random):
    return lambda items: random.sample(shout(items), len(items))


def opened(name, data, languages=("de", "en"), **options):
    return open_document(name, data.encode() if isinstance(data, str) else data, languages, **options)


def translated(name, data, change=shout, **options):
    document = opened(name, data, **options)
    return document.write(result_of(segment, change) for segment in document.segments)


def text_of(name, data, change=shout, **options):
    return translated(name, data, change, **options).data.decode()


def sources(name, data):
    """The segments, with ¤ for each code."""
    return [segment.text.replace("\ufffc", "¤") for segment in opened(name, data).segments]


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()
