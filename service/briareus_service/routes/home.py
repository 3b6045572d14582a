"""The page at `/`. It is the same for everyone, and does its work through the public API."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from briareus.exports.report import page

router = APIRouter(include_in_schema=False)


@router.get("/")
def home() -> HTMLResponse:
    content, policy = _home()
    return HTMLResponse(content, headers=page_headers(policy))


def page_headers(policy: str) -> dict[str, str]:
    # Only a header can forbid framing.
    return {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'", "X-Content-Type-Options": "nosniff"}


@cache
def _home() -> tuple[bytes, str]:
    def own(name: str) -> str:
        return (files("briareus_service") / "home" / name).read_text("utf-8")

    style = "\n".join([page.asset("theme.css"), own("home.css")])
    script = "\n".join([page.asset("dom.js"), *map(own, ("api.js", "job.js", "home.js"))])
    # A report that this page fetches and opens inherits the policy, which must therefore allow the report's too.
    policy = f"{page.policy((script,), (style,))}; connect-src 'self'"
    body = f'{own("home.html")}<script type="module">{script}</script>\n</body>\n</html>\n'
    return page.head(policy, style) + body.encode(), policy
