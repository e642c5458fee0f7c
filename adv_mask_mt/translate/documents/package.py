"""The zip archive of a Word or Excel file. Every part that does not change is copied as it is.

python-docx and openpyxl are not used to save: the first reaches no footnote or text box, and the second drops charts.
"""

import io
import posixpath
import re
import zipfile
from copy import copy
from hashlib import sha256
from urllib.parse import unquote

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.archives import check_size
from adv_mask_mt.text.reader import reporting_faults
from adv_mask_mt.text.xml_files import Element, local_name, parse_xml, xml_bytes
from adv_mask_mt.translate.documents.content import Source, count_tags


class Package:
    def __init__(self, source: Source, root: str, description: str) -> None:
        """`root` is the name of the main part's root element."""
        self._source, self._size, self._tags = source, 0, 0
        self._opened: dict[str, tuple[Element, bytes]] = {}  # each root, with a digest of how it began
        self.fault = f"{source.name}: damaged, locked with a password, or not {description}"
        with reporting_faults(lambda: self.fault):
            self._archive = zipfile.ZipFile(io.BytesIO(source.data))
            members = self._archive.infolist()
            size = sum(member.file_size for member in members)
            check_size(source.name, len(source.data), len(members), size, source.limits.size)
            packed_oddly = any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members)
            if packed_oddly or self._archive.testzip():
                raise InputError(self.fault)
            self._members = {member.filename.lower(): member for member in members}
            self._types = self.xml("[Content_Types].xml")
            [self.main] = self.related("", "/officeDocument").values()
            if local_name(self.xml(self.main)) != root:
                raise InputError(self.fault)

    def names(self, content_type: str) -> list[str]:
        """The parts whose content type matches a pattern."""
        found = (each for each in self._types if re.search(rf"(?:{content_type})\+xml$", each.get("ContentType", "")))
        names = (unquote(each.get("PartName", "")).lstrip("/") for each in found)
        return [name for name in dict.fromkeys(names) if name.lower() in self._members]

    def xml(self, name: str) -> Element:
        """The root of a part. What is changed in it is saved."""
        member = self._members[name.lower()]
        if member.filename not in self._opened:
            self._size += member.file_size
            self._source.check_markup(self._size, self._tags)
            self._tags += count_tags(data := self._read(member))
            self._source.check_markup(self._size, self._tags)
            root = parse_xml(data, f"{self._source.name}: {name}")
            self._opened[member.filename] = root, sha256(xml_bytes(root)).digest()
        return self._opened[member.filename][0]

    def related(self, name: str, kind: str = "") -> dict[str, str]:
        """The parts that a part refers to, by their ids. `kind` is the end of the wanted relationships' type."""
        folder, file = posixpath.split(name)
        links = self.xml(posixpath.join(folder, "_rels", f"{file}.rels"))
        links = [link for link in links if link.get("Type", "").endswith(kind)]
        paths = {link.get("Id"): posixpath.join(folder, unquote(link.get("Target", ""))) for link in links}
        return {key: posixpath.normpath(path).lstrip("/") for key, path in paths.items()}

    def saved(self) -> bytes:
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for member in self._members.values():
                data = self._read(member)
                if member.filename in self._opened:
                    root, digest = self._opened[member.filename]
                    data = data if sha256(new := xml_bytes(root)).digest() == digest else new
                archive.writestr(copy(member), data)
        return output.getvalue()

    def _read(self, member: zipfile.ZipInfo) -> bytes:
        with self._archive.open(member) as stream:
            return stream.read(member.file_size)  # with no size, zipfile unpacks more than is declared
