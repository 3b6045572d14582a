"""The part of the report that is the same for every job: styles, scripts, the chart library and the policy."""

import base64
import gzip
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

# Joined into one module, so each may use what an earlier one declares.
_SCRIPTS = ("dom.js", "data.js", "charts.js", "picker.js", "findings.js", "columns.js", "models.js", "overview.js")


def asset(*names: str) -> str:
    return "\n".join((files("briareus.exports.report") / "assets" / name).read_text("utf-8") for name in names)


def packed(content: bytes) -> str:
    """As text that means nothing to HTML, and that `unpack` in data.js restores."""
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def framed(content: Iterable[bytes]) -> Iterator[bytes]:
    """A whole page, around the pieces of `report_content`."""
    yield head(policy(), _style())
    yield from content
    yield _tail()


def head(policy: str, style: str) -> bytes:
    """A page up to its title. The policy is in the page so that it goes wherever the file does."""
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,">\n<style>{style}</style>\n'
    ).encode()


@cache
def policy(scripts: tuple[str, ...] = (), styles: tuple[str, ...] = ()) -> str:
    """Allows the report's own scripts and styles, those given, and no request at all."""
    return "; ".join(
        (
            "default-src 'none'",
            f"script-src {_hashes(_script(), _library().decode(), *scripts)}",
            # The chart library adds empty style elements, and fills them through the CSS object model.
            f"style-src {_hashes(_style(), '', *styles)}",
            "img-src data:",
            "base-uri 'none'",
            "form-action 'none'",
        )
    )


def _hashes(*texts: str) -> str:
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in texts)
    return " ".join(f"'sha256-{digest}'" for digest in digests)


def _style() -> str:
    return asset("theme.css", "report.css")


def _script() -> str:
    return asset(*_SCRIPTS)


def _library() -> bytes:
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()


@cache
def _tail() -> bytes:
    return (
        f'<script type="text/plain" id="library">{packed(_library())}</script>\n'
        f'<script type="module">{_script()}</script>\n</body>\n</html>\n'
    ).encode()
