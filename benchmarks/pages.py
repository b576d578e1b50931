"""Runs urlwatch beside the `page` collector on the same changing loopback pages.

Usage: python benchmarks/pages.py URLWATCH [--show]
URLWATCH is that program, in an environment that also has beautifulsoup4 and html2text.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from runner.testing import ScratchHome
from support.web import Site, tagged


class Case(NamedTuple):
    old: str | bytes
    new: str | bytes | tuple
    wanted: str  # "silent", "failed", or words that the report must have.
    params: dict = {}  # noqa: RUF012
    edit: dict = {}  # noqa: RUF012
    kind: str = "text/html; charset=utf-8"


def both(template, wanted, encoding="utf-8", **more):
    return Case(*(template.replace("@", n).encode(encoding) for n in ("41", "42")), wanted, **more)


def rows(changed):
    cells = (f"<tr><td>item {n}</td><td>{n + changed(n)} left</td></tr>\n" for n in range(20_000))
    return f"<table>{''.join(cells)}</table>"


PRICE = {"selector": "#p"}
CASES = {
    "no change": both("<p>Tea</p>", "silent"),
    "price": both("<h1>Tea</h1><p id=p>Now <b>@</b> €</p>", "42", params=PRICE),
    "outside the selector": both("<h1>@</h1><p id=p>Tea</p>", "silent", params=PRICE),
    "item added": Case("<ul><li>a</li></ul>", "<ul><li>a</li><li>Oolong</li></ul>", "Oolong"),
    "table cell": both("<table><tr><td>Tea</td><td>@</td></tr></table>", "42"),
    "script, style": both("<p>a</p><script>x=@</script><style>p{top:@px}</style>", "silent"),
    "attribute": both("<p class=c@>a</p><!-- @ -->", "silent"),
    "white space": Case("<p>green tea</p>", "<p>\n green\n  tea </p>", "silent"),
    "minified": Case("<p><b>a</b> <i>b</i></p>\n<p>c</p>", "<p><b>a</b><i>b</i><p>c", "silent"),
    "ignored time": both("<p>Tea, at 10:@</p>", "silent", params={"ignore": r"\d+:\d+"}),
    "unclosed tags": both("<ul><li id=p>a<li>@</ul>", "silent", params=PRICE),
    "link target": both("<a href=/v@.zip>Get</a>", "v42.zip", params={"links": True}),
    "image text": both("<p>Tea <img src=a.png alt='@ left'></p>", "42 left"),
    "header charset": both("<p>Цена @", "Цена 42", "koi8-r", kind="text/html; charset=koi8-r"),
    "meta charset": both("<meta charset=shift_jis><p>価格 @", "価格 42", "sjis", kind="text/html"),
    "no charset": both("<p>Café @ €", "Café 42 €", kind="text/html"),
    "selector is gone": Case("<p id=p>a</p>", "<p>a</p>", "failed", PRICE),
    "selector never matched": both("<p>@</p>", "failed", params=PRICE),
    "selector edited": both("<b>a</b><p id=p>b", "silent", params=PRICE, edit={"selector": "b"}),
    "server error": Case("<p>a</p>", (503, {}, b"busy"), "failed"),
    "long paragraph": both(f"<p>{'word ' * 4000}@</p>", "42"),
    "20,000 rows, one changed": Case(rows(lambda n: 0), rows(lambda n: n == 9000), "9001 left"),
    "20,000 rows, half changed": Case(rows(lambda n: 0), rows(lambda n: n % 2), "2 left"),
}  # fmt: skip


def ours(folder, url, params):
    home = ScratchHome(folder / "home")
    home.add_job("a", collector="page", params={"url": url, **params})
    entry = home.run("a")
    return entry["output"] or "" if entry["status"] == "ok" else None


def urlwatch(method):
    def run(folder, url, params):
        filters = [{"css": params["selector"]}] if "selector" in params else []
        filters.append({"html2text": {"method": method}})
        filters += [{"re.sub": params["ignore"]}] if "ignore" in params else []
        (folder / "urls").write_text(json.dumps({"url": url, "filter": filters}))
        (folder / "config").write_text(json.dumps({"report": {"text": {"footer": False}}}))
        files = [f"--{name}={folder / name}" for name in ("urls", "config", "cache")]
        options = {"env": {"HOME": str(folder)}, "encoding": "utf-8", "timeout": 60}
        output = subprocess.check_output([sys.argv[1], *files], **options)
        return None if "ERROR: " in output else output

    return run


def measure(contender, case, site):
    with tempfile.TemporaryDirectory() as folder:
        site.pages["/"] = tagged(case.old, case.kind)
        contender(Path(folder), site.url, case.params)
        site.pages["/"] = case.new if isinstance(case.new, tuple) else tagged(case.new, case.kind)
        started = time.monotonic()
        try:
            report = contender(Path(folder), site.url, case.params | case.edit)
        except subprocess.TimeoutExpired:
            return "over 60s", ""
        seconds = time.monotonic() - started
    outcome = "failed" if report is None else "reported" if report else "silent"
    is_right = case.wanted in report if outcome == "reported" else outcome == case.wanted
    return f"{'ok' if is_right else 'WRONG'} {outcome} {len(report or '')}ch {seconds:.1f}s", report


def main():
    contenders = {"page": ours, **{f"urlwatch {m}": urlwatch(m) for m in ("bs4", "pyhtml2text")}}
    print(" " * 26, *(f"{name:28}" for name in contenders))
    with Site() as site:
        for name, case in CASES.items():
            results = [measure(each, case, site) for each in contenders.values()]
            print(f"{name:26}", *(f"{verdict:28}" for verdict, _ in results), flush=True)
            if "--show" in sys.argv:
                print(*(report[:800] for _, report in results if report), sep="\n")


if __name__ == "__main__":
    main()
