"""Terminal codes, emphasis in CJK text, and the labels of links."""

import pytest

from fakes.markup import DISCORD, render
from runner_builtins.chat import discord_markdown
from runner_builtins.chat.markdown import read_markdown
from runner_builtins.chat.styled import for_display
from support.chats import connect, reporting, texts
from support.helpers import at


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\x1b[32mbackup done\x1b(B\x1b[m", "backup done"),
        ("see \x1b]8;;https://example.org/r\x1b\\report\x1b]8;;\x1b\\", "see report"),
        ("\x1b]0;title\x07\x1b7\x1b[?25la\x1b8\x1b=\x1bPq#0\x1b\\", "a"),
        ("copy 10%\rcopy 60%\rcopy 100%\ndone", "copy 100%\ndone"),
        ("10%\r100%\r\r\ndone\r", "100%\ndone\n"),
        ("working\r\x1b[Kdone\nwait\x1b[2K\x1b[1Gover\na\x1b[Gb", "done\nover\nb"),
        ("wait |\b/\b-\bok N\bN", "wait ok N"),
        ("\x1b]0;cut off\nkept", "0;cut off\nkept"),
        ("a\tb [32m (B ]8;; \\e[0m\r\n\r\nc", "a\tb [32m (B ]8;; \\e[0m\n\nc"),
    ],
)
def test_terminal_codes_are_not_shown(printed, shown):
    assert for_display(printed) == shown


@pytest.mark.slow
def test_no_target_gets_terminal_codes_or_a_secret_that_they_hid(home, telegram, receiver):
    connect(home, receiver, GH_TOKEN="ghp_abcdefgh1234")
    targets = ["file:out", f"webhook:{receiver.url}", f"telegram:{telegram.chat}"]
    printed = "1%\r\x1b[32mghp_\x1b(Babcdefgh1234\x1b[m"
    reporting(home, printed, targets, template="{job}: {output}")
    home.tick(at("08:00"))
    home.cli("send", "file:out", printed)
    assert texts(telegram) == texts(receiver) == ["a: [redacted]"]
    assert home.read("out") == "a: [redacted]\n[redacted]\n"


@pytest.mark.parametrize(
    ("source", "text", "styled"),
    [
        ("**状态：**一切正常", "状态：一切正常", ["状态："]),
        ("**状态：**OK，**Disk:**正常", "状态：OK，Disk:正常", ["状态：", "Disk:"]),
        ("これは**「重要」**です", "これは「重要」です", ["「重要」"]),
        ("**50%**입니다", "50%입니다", ["50%"]),
        ("*注意：*内容~~（旧）~~新", "注意：内容（旧）新", ["注意：", "（旧）"]),
        ("[**状态：**好](x)", "状态：好 (x)", []),
        ("`**状态：**好`", "**状态：**好", ["**状态：**好"]),
    ],
)
def test_emphasis_needs_no_space_in_cjk_text(source, text, styled):
    read = read_markdown(source)
    assert (read.text, [read.text[mark.start : mark.end] for mark in read.marks]) == (text, styled)


@pytest.mark.parametrize(
    "text",
    [
        "删除*.log和*.tmp文件",
        "单价*（1+税率）*数量",
        "目录**/a和**/b",
        "a**(b)**c",
        "卡号：****1234，尾号：****5678",
        "张**（北京）和李**（上海）",
    ],
)
def test_asterisks_that_are_no_emphasis_stay(text):
    assert read_markdown(text) == (text, ())


@pytest.mark.parametrize(
    ("label", "is_masked"),
    [
        *((label, True) for label in ("my_job_name", "[RFC] a | b", "~5 < 6")),
        *((label, False) for label in ("__init__.py", "a*b*c", "C:\\tmp", "a]b", "||x||")),
    ],
)
def test_discord_shows_a_links_label_as_written(label, is_masked):
    url, escaped = "https://e.example/a", "".join(f"&#{ord(each)};" for each in label)
    seen = render(discord_markdown.render(read_markdown(f"[{escaped}]({url})"), ()), DISCORD)
    assert (seen.text, seen.links) == (label if is_masked else f"{label} ({url})", [url])
