"""Chooses a workbook's sheet, and makes a grid of it."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl

from briareus import words
from briareus.arrays import Floats, Ints
from briareus.documents import Notice
from briareus.errors import LimitExceeded, UnknownColumn, UnreadableFile
from briareus.table.formats.archives import Archive
from briareus.table.formats.xlsx.number_formats import BUILT_IN, Look, look_of
from briareus.table.formats.xlsx.scanning import BOOLEAN, NUMBER, SHARED, Block, scan, unescaped
from briareus.table.grid import Grid, without_blanks
from briareus.table.layout.header import find_layout, head_rows
from briareus.table.layout.trimming import trimmed_grid
from briareus.table.limits import Limits
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect

# A sheet with no more rows than this, or with few numbers, is a cover, a summary or a page of notes.
_COVER_ROWS = 20
# The list of sheets and the styles are parsed whole, which takes many times their size.
_LARGEST_INDEX = 2**25
_LONGEST_FORMAT = 255
# A sheet is held as a value and a kind for every place within its corners, filled or not.
_BYTES_A_PLACE = 10
# The kinds. A text's value is its place among the strings. Numbers that have a look of their own follow.
_EMPTY, _TEXT, _PLAIN = range(3)


def read_workbook(archive: Archive, options: ReadingOptions, limits: Limits) -> Grid:
    if "xl/workbook.xml" not in archive:
        raise UnreadableFile("The file is a zip archive, but neither an xlsx workbook nor one table. Send either.")
    try:
        book = _Book(archive, limits)
        sheet = _chosen_sheet(book, options.sheet)
    except (ElementTree.ParseError, ValueError, LookupError, OverflowError):
        raise UnreadableFile("The workbook is damaged; save it again as xlsx.") from None
    if not sheet.height:
        raise UnreadableFile(f"The sheet {sheet.name!r} is empty. Name the one with the table in reading.sheet.")
    layout = find_layout(sheet.head(head_rows(options)), options)
    cells = [sheet.column(place, layout.first_row - 1) for place in range(sheet.width)]
    grid, places = trimmed_grid(cells, layout, Dialect(format="xlsx", sheet=sheet.name), options)
    if options.sheet is None and (others := [repr(name) for name in book.sheets if name != sheet.name]):
        message = f"The sheet {sheet.name!r} was read. To read {words.listing(others, 'or')}, set reading.sheet."
        grid.notices.insert(0, Notice(code="sheet_chosen", message=message))
    if book.never_calculated and sheet.has_formulas:
        message = (
            "The sheet has formulas that no spreadsheet has calculated, so their cells may read as empty or as 0. "
            "Open the workbook in Excel or LibreOffice, save it, and send it again."
        )
        grid.notices.append(Notice(code="formulas_not_calculated", message=message))
    return replace(grid, true_numbers={name for name, place in places.items() if sheet.has_numbers(place)})


class _Book:
    """What the sheets have in common."""

    def __init__(self, archive: Archive, limits: Limits) -> None:
        self.archive, self.limits = archive, limits
        links = self._parsed("xl/_rels/workbook.xml.rels")
        paths = {link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:] for link in links}
        by_type = {link.attrib["Type"].rpartition("/")[2]: paths[link.get("Id")] for link in links}
        index = self._parsed("xl/workbook.xml")
        self.from_1904 = any(own.get("date1904") in ("1", "true") for own in index.iterfind("{*}workbookPr"))
        # Programs that write formulas without their results ask for this, and a spreadsheet clears it on saving.
        self.never_calculated = any(own.get("fullCalcOnLoad") in ("1", "true") for own in index.iterfind("{*}calcPr"))
        self.sheets, self.visible = dict[str, str](), list[str]()
        for sheet in index.iterfind("{*}sheets/{*}sheet"):
            # What is left of an old macro is listed as a sheet, but has no part.
            if path := next((paths.get(link) for key, link in sheet.items() if key.endswith("}id")), None):
                self.sheets[sheet.attrib["name"]] = path
                if sheet.get("state", "visible") == "visible":
                    self.visible.append(sheet.attrib["name"])
        looks = self._looks(by_type.get("styles", ""))
        self.kinds = {look: kind for kind, look in enumerate(dict.fromkeys([Look(), *looks]), _PLAIN)}
        self.kind_of_style = np.array([*map(self.kinds.get, looks), _PLAIN], np.uint16)
        self.strings = pl.Series(["false", "true"])
        shared = by_type.get("sharedStrings", "xl/sharedStrings.xml")
        for block in self.blocks(shared) if shared in archive else ():
            self.strings.append(unescaped(block.texts))
            limits.require("cells", len(self.strings) // 2)  # some may be headings and titles
        self.strings = self.strings.rechunk()

    def blocks(self, path: str) -> Iterator[Block]:
        with self.archive.open(path) as part:
            yield from scan(part, self.limits)

    def _looks(self, path: str) -> list[Look]:
        """By style."""
        if path not in self.archive:
            return []
        styles = self._parsed(path)
        codes = {str(number): code for number, code in BUILT_IN.items()}
        codes |= {own.get("numFmtId", ""): own.get("formatCode", "") for own in styles.iterfind("{*}numFmts/{*}numFmt")}
        looks = {number: look_of(code[:_LONGEST_FORMAT]) for number, code in codes.items()}
        return [looks.get(style.get("numFmtId", "0"), Look()) for style in styles.iterfind("{*}cellXfs/{*}xf")]

    def _parsed(self, path: str) -> ElementTree.Element:
        with self.archive.open(path) as part:
            xml = part.read(_LARGEST_INDEX)
        if len(xml) == _LARGEST_INDEX:
            raise LimitExceeded("The workbook's styles or names take over 32 MiB. Copy the table to a new workbook.")
        if b"<!DOCTYPE" in xml:
            raise ValueError("Entities could swell without bound, and no workbook has any.")
        return ElementTree.fromstring(xml.decode())


class _Sheet:
    def __init__(self, book: _Book, name: str) -> None:
        self.name, self._book, self._strings = name, book, book.strings.clone()
        self.height = self.width = self.filled = self.numbers = text_bytes = 0
        self.has_formulas = False
        lengths, parts = book.strings.str.len_bytes().to_numpy(), []
        for block in book.blocks(book.sheets[name]):
            kinds, values = self._decoded(block)
            self.height, self.width = max(self.height, int(block.rows.max())), max(self.width, int(block.columns.max()))
            self.filled += len(kinds)
            self.numbers += int(np.count_nonzero(kinds >= _PLAIN))
            self.has_formulas |= block.has_formulas
            text_bytes += int(lengths[values[block.types == SHARED].astype(np.int64)].sum())
            # A cell in a far corner, or one long text in many cells, would take vast memory.
            book.limits.require_shape(self.height - 1, self.width)
            book.archive.require_room(max(self.filled, self.height * self.width) * _BYTES_A_PLACE + text_bytes)
            parts.append((_narrow(block.columns - 1), _narrow(block.rows - 1), kinds, values))
        self._strings = self._strings.rechunk()
        self._kinds, self._values = (np.zeros((self.width, self.height), kind) for kind in (np.uint16, np.float64))
        while parts:
            columns, rows, kinds, values = parts.pop()
            self._kinds[columns, rows], self._values[columns, rows] = kinds, values

    def head(self, rows: int) -> list[list[str]]:
        texts = self._texts(self._kinds[:, :rows].T.ravel(), self._values[:, :rows].T.ravel()).fill_null("").to_list()
        return [texts[start : start + self.width] for start in range(0, len(texts), self.width)]

    def column(self, place: int, start: int) -> pl.Series:
        kinds, values = self._kinds[place, start:], self._values[place, start:]
        empty = kinds == _EMPTY
        if empty.all() or not (empty | (kinds == _PLAIN)).all():
            return self._texts(kinds, values)
        values[empty] = np.nan
        return pl.Series(values, nan_to_null=True)

    def has_numbers(self, place: int) -> bool:
        kinds = [kind for look, kind in self._book.kinds.items() if look.kind in ("number", "percent")]
        return bool(np.isin(self._kinds[place], kinds).any())

    def _decoded(self, block: Block) -> tuple[Ints, Floats]:
        """Each cell's kind and value."""
        values = block.texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
        is_number = (block.types == NUMBER) & np.isfinite(values)
        is_shared, is_boolean = block.types == SHARED, (block.types == BOOLEAN) & ((values == 0) | (values == 1))
        values[is_shared] += 2  # for false and true
        if not ((values[is_shared] >= 2) & (values[is_shared] < len(self._book.strings))).all():
            raise ValueError("A cell names a shared string that there is not.")
        if len(own := np.flatnonzero(~(is_number | is_shared | is_boolean))):
            values[own] = np.arange(len(own)) + len(self._strings)
            self._strings.append(unescaped(block.texts.gather(own)))
        return np.where(is_number, self._book.kind_of_style.take(block.styles, mode="clip"), _TEXT), values

    def _texts(self, kinds: Ints, values: Floats) -> pl.Series:
        texts, places = pl.Series([None], dtype=pl.String), np.zeros(len(kinds), np.int64)
        present, looks = np.flatnonzero(np.bincount(kinds)).tolist(), list(self._book.kinds)
        for kind in filter(None, present):
            own = kinds == kind
            distinct, order = np.unique(values[own], return_inverse=True)
            places[own] = order + len(texts)
            if kind == _TEXT:
                texts.append(without_blanks(self._strings.gather(distinct.astype(np.int64))))
            else:
                texts.append(looks[kind - _PLAIN].spelled(pl.Series(distinct), self._book.from_1904))
        return texts.rechunk().gather(places)


def _narrow(places: Ints) -> Ints:
    return places.astype(np.min_scalar_type(places.max()))


def _chosen_sheet(book: _Book, name: str | None) -> _Sheet:
    if name is not None:
        if name not in book.sheets:
            raise UnknownColumn(name, book.sheets, "sheet")
        return _Sheet(book, name)
    fullest = None
    for candidate in book.visible or book.sheets:
        sheet = _Sheet(book, candidate)
        if sheet.height > _COVER_ROWS and sheet.numbers > sheet.height / 2:
            return sheet
        if fullest is None or sheet.filled > fullest.filled:
            fullest = sheet
    if fullest is None:
        raise UnreadableFile("The workbook has no sheets; save it again as xlsx.")
    return fullest
