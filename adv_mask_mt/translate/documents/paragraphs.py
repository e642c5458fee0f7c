"""Office Open XML: finding the paragraphs of drawings, and writing any paragraph's content back as runs."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import cast

from adv_mask_mt.text.xml_files import XML, Element, local_name, sibling_tag
from adv_mask_mt.translate.documents.content import Code, Content, Passage, written
from adv_mask_mt.translate.documents.package import Package
from adv_mask_mt.translate.documents.runs import Atom, Scope, children, read_runs

_LAST_CHILDREN = ("endParaRPr", "phoneticPr")
_DRAWINGS = {
    r"drawingml\.chart(shapes)?": "chart",
    r"diagram(Data|Drawing)": "diagram",
    r"officedocument\.drawing": "shape",
}


def drawn_passages(package: Package) -> Iterator[Passage]:
    """The titles of charts, and the text in diagrams and in a sheet's shapes."""
    for content_type, kind in _DRAWINGS.items():
        for number, name in enumerate(package.names(content_type), 1):
            yield from (Passage(f"{kind} {number}", read_runs(each)) for each in package.xml(name).iter("{*}p"))


def write_changed(passages: Sequence[Passage], contents: Sequence[Content]) -> None:
    """Each passage starts with a code for where it goes: a paragraph's scope, or an element and an attribute's name."""
    for passage, content in zip(passages, contents, strict=True):
        if content != passage.content:
            home = cast(Code, content[0]).value
            if isinstance(home, Scope):
                _Writer(home).write(content[1:])
            else:
                home[0].set(home[1], written(content[1:]))


class _Writer:
    """Replaces the runs of a paragraph. Other elements are moved, not copied, so a text box's paragraphs stay alive."""

    def __init__(self, paragraph: Scope) -> None:
        self._paragraph = paragraph
        self._scopes: list[Scope] = []
        self._text: Element | None = None  # the element that further text in the same style joins
        self._is_bare = {"r", "t"}.intersection(map(local_name, paragraph.container)) == {"t"}  # a cell in one style

    def write(self, content: Content) -> None:
        self._open(self._paragraph)
        for item in content:
            if isinstance(item, str) or isinstance(item.value, str):
                self._add_text(written([item]))
            elif item.role == "open":
                self._open(item.value)
            else:
                if item.role == "close":
                    self._scopes.pop()
                self._add(item.value)
        paragraph = self._paragraph.container
        paragraph.extend([each for each in paragraph if local_name(each) in _LAST_CHILDREN])

    def _open(self, scope: Scope) -> None:
        self._add(scope.atoms)
        if scope.container is None:
            scope = scope._replace(container=self._scopes[-1].container)
        else:
            for child in children(scope.container):
                scope.container.remove(child)
        self._scopes.append(scope)

    def _add(self, atoms: Sequence[Atom]) -> None:
        self._text = None
        for atom in atoms:
            (self._scopes[-1].container if atom.run is None else self._run(atom.style)).append(atom.element)

    def _add_text(self, text: str) -> None:
        if text and self._text is None:
            parent = self._scopes[-1].container if self._is_bare else self._run(self._scopes[-1].style)
            self._text = _new_child(parent, "t")
            if "drawingml" not in parent.tag:
                self._text.set(f"{XML}space", "preserve")
        if self._text is not None:
            self._text.text = (self._text.text or "") + text

    def _run(self, style: Element | None) -> Element:
        run = _new_child(self._scopes[-1].container, "r")
        if style is not None:
            run.append(deepcopy(style))
        return run


def _new_child(parent: Element, name: str) -> Element:
    parent.append(child := parent.makeelement(sibling_tag(parent, name)))
    return child
