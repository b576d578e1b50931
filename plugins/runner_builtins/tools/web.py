"""The toolset `web`. A page may tell a model to fetch anything, so private hosts are refused."""

import re

from runner.api import Context, JobField, Reply, tool, words

PRIVATE_HOSTS = JobField(
    "allow_private_hosts", str | list[str], 'Private hosts that fetch_url may reach, or "*".', words
)
_MAX_BYTES = 2 << 20
_MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)


@tool("web")
def fetch_url(ctx: Context, url: str) -> str:
    """Fetches a web page and returns its text."""
    from urllib.parse import urljoin

    from runner_builtins.tools.calls import Unsuccessful

    for _ in range(_MAX_REDIRECTS + 1):
        reply = _get(ctx, url)
        if reply.status not in _REDIRECTS or not (location := reply.headers.get("Location")):
            break
        url = urljoin(url, location)
    kind = reply.headers.get("Content-Type", "")
    charset = re.search(r"charset=\"?([\w-]+)", kind)
    text = reply.body[:_MAX_BYTES].decode(charset[1] if charset else "utf-8", errors="replace")
    status = "" if reply.status == 200 else f"[status {reply.status}]\n"
    text = status + (_readable(text, url) if "html" in kind else text)
    return text if reply.ok else Unsuccessful(text)


def is_public(address: str) -> bool:
    from ipaddress import IPv6Address, ip_address, ip_network

    ip = ip_address(address)
    if isinstance(ip, IPv6Address):  # Some stand for an IPv4 address.
        nat64 = ip in ip_network("64:ff9b::/96") and ip_address(int(ip) & 0xFFFFFFFF)
        ip = ip.ipv4_mapped or ip.sixtofour or nat64 or ip
    return ip.is_global and not ip.is_multicast


def _get(ctx: Context, url: str) -> Reply:
    import socket

    # The client uses this parser too, so both read the same host and port from an odd URL.
    from urllib3.util import parse_url

    parts = parse_url(url)
    if parts.scheme not in ("http", "https") or not parts.host:
        raise ValueError("only http and https URLs can be fetched")
    host, port = parts.host.strip("[]"), parts.port or (443 if parts.scheme == "https" else 80)
    addresses = [
        str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    ]
    allowed = ctx.job.fields.get("allow_private_hosts", ())
    if not (all(map(is_public, addresses)) or {host, parts.netloc, "*"} & set(allowed)):
        raise PermissionError(f"{host} is a private address, and not in allow_private_hosts")
    # The request goes to an address that was checked, because a second lookup might give another.
    address = min(addresses, key=lambda each: ":" in each)
    without_login = parts._replace(auth=None).url
    return ctx.target().http.fetch(
        "GET", without_login, address=address, timeout=30, max_bytes=_MAX_BYTES
    )


def _readable(page: str, url: str) -> str:
    """The text and the links, since markup would use up the result's length."""
    from html.parser import HTMLParser
    from urllib.parse import urljoin

    pieces: list[str] = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            if tag == "a" and (target := dict(attrs).get("href") or "#")[0] != "#":
                pieces.append(f" <{urljoin(url, target)}> ")
            elif tag in ("p", "br", "div", "li", "tr", "h1", "h2", "h3", "h4", "pre"):
                pieces.append("\n")

        def handle_data(self, data: str) -> None:
            if not self.cdata_elem:  # A script or a style sheet.
                pieces.append(data)

    Reader().feed(page + "<br>")
    return "\n".join(" ".join(line.split()) for line in "".join(pieces).split("\n") if line.strip())
