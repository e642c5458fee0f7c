"""Lines of text. Each is translated alone, and keeps its line ending."""

import re

from adv_mask_mt.text.reader import decode
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Source, written


def parse(source: Source) -> Parsed:
    passages = []
    for number, line in enumerate(
        re.findall(r".*?(?:\r\n?|\n)|.+", decode(source.data, source.name, source.encoding)), 1
    ):
        parts = re.split(r"([\ufeff\t\r\n]+)", line)
        content: Content = [Code("wall", part) if index % 2 else part for index, part in enumerate(parts)]
        passages.append(Passage(f"line {number}", content))
    return Parsed(passages, lambda contents: "".join(map(written, contents)).encode())
