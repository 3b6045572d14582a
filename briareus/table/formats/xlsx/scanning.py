"""Streams the cells of a sheet, or a workbook's shared strings, out of their XML."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from briareus.arrays import Ints
from briareus.kernels import kernel
from briareus.table.grid import storable
from briareus.table.limits import Limits

_Bytes = NDArray[np.uint8]

_BLOCK = 2**20
# With escapes and markup, a character of a cell takes at most about this many bytes.
_BYTES_A_CHARACTER = 16
_CDATA_OR_COMMENT = re.compile(rb"<!\[CDATA\[(.*?)(?:(]]>)|\Z)|<!--.*?(?:(-->)|\Z)", re.DOTALL)
_ESCAPED = re.compile("_x([0-9A-Fa-f]{4})_")

# The kernel holds a short word as the number that its bytes spell.
_ROW, _CELL, _STRING, _VALUE, _TEXT, _PHONETIC = map(int.from_bytes, (b"row", b"c", b"si", b"v", b"t", b"rPh"))
_PLACE, _STYLE, _TYPE = b"rst"
_OPEN, _CLOSE, _SLASH, _BANG, _EQUALS, _COLON, _SPACE, _QUOTE, _APOSTROPHE, _ZERO, _A = b"<>/!=: \"'0A"
NUMBER, SHARED, BOOLEAN = b"nsb"
# Beyond any limit, and far from overflow.
_FAR = 2**40


@dataclass(frozen=True)
class Block:
    """Filled cells, in the order of the file. Rows and columns count from 1."""

    rows: Ints
    columns: Ints
    styles: Ints
    types: Ints
    """`NUMBER`, `SHARED` or `BOOLEAN`. Any other is text: a string, an error like #DIV/0!, or an ISO date."""
    texts: pl.Series
    """Still escaped."""
    has_formulas: bool


def scan(part: IO[bytes], limits: Limits) -> Iterator[Block]:
    """Raises ValueError if the XML is broken."""
    left, row, column = b"", 0, 0
    while more := part.read(_BLOCK):
        xml = left + more
        if b"!" in xml:
            xml = _CDATA_OR_COMMENT.sub(_as_plain_xml, xml)
        cells, texts, used, row, column = _scan(np.frombuffer(xml, np.uint8), row, column)
        left = xml[used:]
        limits.require("cell_length", len(left) // _BYTES_A_CHARACTER)
        if cells.size:
            rows, columns, styles, types = cells
            split = pl.Series([texts[:-1].tobytes().decode()]).str.split("\0")[0]
            yield Block(rows, columns, styles, types, split, b"</f>" in xml)
    if left.strip():
        raise ValueError("The XML ends within a cell or a tag.")


def unescaped(texts: pl.Series) -> pl.Series:
    places = texts.str.contains_any(["&", "_x", "\r"]).arg_true()
    return texts.scatter(places, [_unescaped(text) for text in texts.gather(places)]) if len(places) else texts


def _unescaped(text: str) -> str:
    return storable(_ESCAPED.sub(lambda code: chr(int(code[1], 16)), html.unescape(text.replace("\r\n", "\n"))))


def _as_plain_xml(match: re.Match[bytes]) -> bytes:
    text, text_end, comment_end = match.groups()
    if text_end:
        return text.replace(b"&", b"&amp;").replace(b"<", b"&lt;")
    return b"" if comment_end else match[0]  # it ends in a later block


@kernel
def _scan(xml: _Bytes, row: int, column: int) -> tuple[Ints, _Bytes, int, int, int]:
    """The whole cells in `xml`; their texts, each ended by NUL; and the byte, row and column to go on from.

    A cell is like <c r="B7" s="2" t="s"><v>15</v></c>, and a shared string like <si><t>north</t></si>. The results
    cannot overflow, since each cell takes four bytes of `xml` or more, and each byte of text takes one.
    """
    cells, texts = np.empty((4, len(xml) // 4), np.int64), np.empty(len(xml), np.uint8)
    i = used = count = size = start = own_row = own_column = style = kind = 0
    in_cell = in_text = in_phonetic = False
    while True:
        while i < len(xml) and xml[i] != _OPEN:
            if in_text and xml[i]:
                texts[size] = xml[i]
                size += 1
            i += 1
        if i + 1 >= len(xml) or xml[i + 1] == _BANG:
            break
        opens = xml[i + 1] != _SLASH
        tag, i = _name(xml, i + 1 + (not opens))
        new_row, new_column, new_style, new_kind, i = _attributes(xml, i)
        if i >= len(xml):
            break
        closes = not opens or xml[i - 1] == _SLASH
        i += 1
        in_text = in_cell and not (closes or in_phonetic) and tag in (_VALUE, _TEXT)
        if tag == _PHONETIC:
            in_phonetic = not closes
        elif tag == _ROW and opens:
            row, column = new_row or row + 1, 0
        elif tag in (_CELL, _STRING):
            if opens:
                # A cell that names no place follows the last.
                own_row, own_column = new_row or max(row, 1), new_column or column + 1
                in_cell, style, kind, size = True, new_style, new_kind, start
            if closes and in_cell:
                in_cell, column = False, own_column
                if size > start or tag == _STRING:
                    cells[0, count], cells[1, count], cells[2, count], cells[3, count] = own_row, column, style, kind
                    texts[size] = 0
                    count, size, start = count + 1, size + 1, size + 1
        if not in_cell:
            used = i
    return cells[:, :count], texts[:start], used, row, column


@kernel
def _name(xml: _Bytes, i: int) -> tuple[int, int]:
    """The name at `i`, without any namespace, and the place after it."""
    word = 0
    while i < len(xml) and xml[i] > _SLASH and xml[i] != _CLOSE and xml[i] != _EQUALS:
        word = 0 if xml[i] == _COLON else word << 8 | int(xml[i])
        i += 1
    return word, i


@kernel
def _attributes(xml: _Bytes, i: int) -> tuple[int, int, int, int, int]:
    """The row, column, style and type that a tag gives from `i` on, and the place of its `>`."""
    row = column = style = name = 0
    kind = NUMBER
    while i < len(xml) and xml[i] != _CLOSE:
        byte, i = xml[i], i + 1
        if byte <= _SPACE:
            word, i = _name(xml, i)
            name = word or name
        elif byte in (_QUOTE, _APOSTROPHE):
            number = letters = word = 0
            while i < len(xml) and xml[i] != byte:
                code, i = int(xml[i]), i + 1
                word = word << 8 | code
                if code >= _A:
                    letters = min(letters * 26 + (code & 31), _FAR)
                elif code >= _ZERO:
                    number = min(number * 10 + code - _ZERO, _FAR)
            i += 1
            if name == _PLACE:
                row, column = number, letters
            elif name == _STYLE:
                style = number
            elif name == _TYPE:
                kind = word
    return row, column, style, kind, i
