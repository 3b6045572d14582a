"""When two spellings are the same label, and which spellings mean that there is none."""

import re
import unicodedata

# Folded spellings of a missing cell in any column.
NO_LABEL = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n", "?"])
# Among numbers and dates these mean the same, though they are fair labels.
NO_VALUE = NO_LABEL | {"none", "nil", "missing", "unknown", "-", "--", "---", "–", "—", ".", "..", "...", "-nan"}
# MySQL's way to have no date.
NO_VALUE |= {"0000-00-00", "0000-00-00 00:00:00"}

_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]*0")


def folded(label: str) -> str:
    """The spelling that a label shares with its variants in case, spacing and Unicode form; 4.0 shares 4's."""
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return label.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(label) else label
