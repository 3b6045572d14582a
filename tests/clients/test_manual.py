"""docs/api.md and docs/options.md list all that there is, and nothing else."""

import json
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

from briareus.documents import OptionGroup
from briareus.errors import BriareusError
from briareus.options import Options
from briareus_service import problems

DOCS = Path(__file__).parents[2] / "docs"


def table(page, first_cell):
    """The other cells of each row, by a first cell of this form."""
    rows = re.findall(rf"^\| `({first_cell})` \| (.*) \|$", (DOCS / page).read_text(), re.MULTILINE)
    return {first: rest.split(" | ") for first, rest in rows}


def test_every_route_is_listed_with_its_parameters(document):
    listed = table("api.md", r"[A-Z]+ /[^`]*")
    routes = {f"{method.upper()} {path}": own for path, all in document["paths"].items() for method, own in all.items()}
    assert listed.keys() == routes.keys()
    names = {own["name"] for route in routes.values() for own in route.get("parameters", ()) if own["in"] == "query"}
    assert [name for name in names if f"`{name}`" not in (DOCS / "api.md").read_text()] == []


def codes_below(error):
    return {code for own in error.__subclasses__() for code in (own.code, *codes_below(own))}


def test_every_problem_is_listed_with_its_status():
    for declaring in "briareus_service.app", "briareus.exports.integrity", "briareus.table.errors":
        import_module(declaring)
    listed = {code: int(cells[0]) for code, cells in table("api.md", r"\w+").items() if cells[0].isdigit()}
    codes = codes_below(BriareusError) | problems.STATUS.keys() | {"invalid_request"}
    of_http = {"bad_request": 400, "method_not_allowed": 405}
    assert listed == {code: problems.STATUS.get(code, 422) for code in codes} | of_http


def options_of(group, prefix=""):
    for name, field in group.model_fields.items():
        kinds = field.annotation, *get_args(field.annotation)
        inner = next((kind for kind in kinds if type(kind) is type(OptionGroup)), None)
        if inner:
            yield from options_of(inner, f"{prefix}{name}.{'NAME.' if name == 'columns' else ''}")
        else:
            yield prefix + name, field


def test_every_option_is_listed_with_its_default_and_its_choices():
    listed, options = table("options.md", r"[\w.]+"), dict(options_of(Options))
    assert listed.keys() == options.keys()
    for name, field in options.items():
        if isinstance(field.default, str | float | int):
            assert listed[name][0] == "`{}`".format(json.dumps(field.default).strip('"')), name
        choices = [choice for choice in get_args(field.annotation) if isinstance(choice, str)]
        assert [choice for choice in choices if f"`{choice}`" not in " ".join(listed[name])] == [], name
