"""Office Open XML: finding the paragraphs of drawings, and writing any paragraph's content back as runs."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

from adv_mask_mt.text.xml_files import XML, Element, local_name
from adv_mask_mt.translate.documents.content import Content, Passage, written
from adv_mask_mt.translate.documents.package import Package
from adv_mask_mt.translate.documents.runs import Atom, Scope, children, read_runs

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


def write_runs(content: Content) -> None:
    """Replace the runs of the paragraph that `read_runs` read this from. Other elements are moved, not copied."""
    writer = _Writer()
    for item in content:
        value = item if isinstance(item, str) else item.value
        if isinstance(value, str):
            writer.add_text(value)
        elif isinstance(value, Scope):
            writer.open(value)
        else:
            if not isinstance(item, str) and item.role == "close":
                writer.scopes.pop()
            writer.add(value)
    paragraph = writer.scopes[0].container
    paragraph.extend([each for each in paragraph if local_name(each) in ("endParaRPr", "phoneticPr")])  # they come last


def write_changed(passages: Sequence[Passage], contents: Sequence[Content]) -> None:
    """A passage is a paragraph, or else an attribute whose first code holds its element and its name."""
    for passage, content in zip(passages, contents, strict=True):
        if content != passage.content:
            first, *rest = content
            if isinstance(first, str) or isinstance(first.value, Scope):
                write_runs(content)
            else:
                element, name = first.value
                element.set(name, written(rest))


class _Writer:
    def __init__(self) -> None:
        self.scopes: list[Scope] = []
        self._text: Element | None = None  # the element that further text in the same style joins
        self._is_bare = False  # a cell in one style has text, but no runs

    def open(self, scope: Scope) -> None:
        if self.scopes:
            self.add(scope.atoms)
        else:
            self._is_bare = "r" not in map(local_name, scope.container) and "t" in map(local_name, scope.container)
        if scope.container is None:
            scope = scope._replace(container=self.scopes[-1].container)
        else:
            for child in children(scope.container):
                scope.container.remove(child)
        self.scopes.append(scope)

    def add(self, atoms: Sequence[Atom]) -> None:
        self._text = None
        for atom in atoms:
            (self.scopes[-1].container if atom.run is None else self._run(atom.style)).append(atom.element)

    def add_text(self, text: str) -> None:
        if text and self._text is None:
            parent = self.scopes[-1].container if self._is_bare else self._run(self.scopes[-1].style)
            self._text = self._element("t", parent)
            if "drawingml" not in parent.tag:
                self._text.set(f"{XML}space", "preserve")
        if self._text is not None:
            self._text.text = (self._text.text or "") + text

    def _run(self, style: Element | None) -> Element:
        run = self._element("r", self.scopes[-1].container)
        if style is not None:
            run.append(deepcopy(style))
        return run

    def _element(self, name: str, parent: Element) -> Element:
        parent.append(element := parent.makeelement(parent.tag.removesuffix(local_name(parent)) + name))
        return element
