"""The toolset `web`. A page may tell a model to fetch anything, so private hosts are refused."""

import re
from typing import Any

from runner.api import VERSION, Context, JobField, tool, words

PRIVATE_HOSTS = JobField(
    "allow_private_hosts", str | list[str], 'Private hosts that fetch_url may reach, or "*".', words
)
_MAX_BYTES = 2 << 20
_MAX_REDIRECTS = 5


@tool("web")
def fetch_url(ctx: Context, url: str) -> str:
    """Fetches a web page and returns its text."""
    from urllib.parse import urljoin

    for _ in range(_MAX_REDIRECTS + 1):
        response = _get(url, ctx.job.fields.get("allow_private_hosts", ()))
        if not (location := response.get_redirect_location()):
            break
        url = urljoin(url, location)
    kind = response.headers.get("Content-Type", "")
    charset = re.search(r"charset=\"?([\w-]+)", kind)
    text = response.read(_MAX_BYTES).decode(charset[1] if charset else "utf-8", errors="replace")
    status = "" if response.status == 200 else f"[status {response.status}]\n"
    return status + (_readable(text, url) if "html" in kind else text)


def is_public(address: str) -> bool:
    from ipaddress import IPv6Address, ip_address, ip_network

    ip = ip_address(address)
    if isinstance(ip, IPv6Address):  # Some stand for an IPv4 address.
        nat64 = ip in ip_network("64:ff9b::/96") and ip_address(int(ip) & 0xFFFFFFFF)
        ip = ip.ipv4_mapped or ip.sixtofour or nat64 or ip
    return ip.is_global and not ip.is_multicast


def _get(url: str, allowed: list[str]) -> Any:
    import socket

    import certifi
    import urllib3

    parts = urllib3.util.parse_url(url)
    if parts.scheme not in ("http", "https") or not parts.host:
        raise ValueError("only http and https URLs can be fetched")
    host, port = parts.host.strip("[]"), parts.port or (443 if parts.scheme == "https" else 80)
    addresses = [
        str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    ]
    if not (all(map(is_public, addresses)) or {host, parts.netloc, "*"} & set(allowed)):
        raise PermissionError(f"{host} is a private address, and not in allow_private_hosts")
    # To the address that was checked: a second lookup might give another.
    address = min(addresses, key=lambda each: ":" in each)
    pool = (
        urllib3.HTTPSConnectionPool(address, port, server_hostname=host, ca_certs=certifi.where())
        if parts.scheme == "https"
        else urllib3.HTTPConnectionPool(address, port)
    )
    headers = {"Host": parts.netloc or host, "User-Agent": f"tickrunner/{VERSION}"}
    return pool.request(
        "GET", parts.request_uri, headers=headers, timeout=30, retries=False, preload_content=False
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
