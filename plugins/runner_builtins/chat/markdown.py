"""From Markdown to styled text. What chats cannot show is spelt out, and nothing is dropped."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from runner_builtins.chat.cjk_emphasis import CjkInlineParser
from runner_builtins.chat.styled import Mark, Styled

_DEEPEST = 15  # The parser drops what is nested much deeper.
_WIDEST_TABLE = 56  # About what a phone shows without wrapping.
_BORDER = re.compile(r"(?<!\\)\|")
_INLINE_MARKS = {"strong": "bold", "em": "italic", "s": "strike"}
# Telegram refuses a whole message over a link to a host without a dot.
_LINKABLE = re.compile(r"https?://([a-z\d-]+\.)+[a-z][a-z\d-]+(:\d{1,4})?([/?#]\S{0,900})?", re.I)


def read_markdown(source: str) -> Styled:
    parser = MarkdownIt()
    parser.inline = CjkInlineParser()
    # With `html` a Vec<String> would vanish, and with `reference` a line such as "[ERROR]: full".
    parser.configure("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens = parser.disable("reference").parse(source)
    if any(each.level > _DEEPEST for token in tokens for each in (token, *(token.children or ()))):
        return Styled(source)
    writer = _Writer(source.split("\n"))
    writer.blocks(Node(tokens).children, "\n\n")
    return Styled(writer.text, tuple(writer.marks))


class _Writer:
    def __init__(self, source_lines: list[str]) -> None:
        self.text = ""
        self.marks: list[Mark] = []
        self._source_lines = source_lines
        self._indent = ""

    def blocks(self, nodes: list[Node], between: str, quoted: bool = False) -> None:
        for place, node in enumerate(nodes):
            self.text += between + self._indent if place else ""
            self._block(node, quoted)

    def _block(self, node: Node, quoted: bool) -> None:
        match node.type:
            case "blockquote":
                self.blocks(node.children, "\n", quoted=True)
            case "bullet_list" | "ordered_list":
                self.blocks(node.children, "\n", quoted)
            case "list_item":
                self.text += f"{node.info}{node.markup} " if node.info else "• "
                self._indent += "   "
                self.blocks(node.children, "\n", quoted)
                self._indent = self._indent[:-3]
            case "fence" | "code_block":
                info, code = node.info.strip(), node.content.rstrip("\n")
                is_language = code.strip() and re.fullmatch(r"[\w+#-]{0,20}", info, re.ASCII)
                self._pre(
                    code if is_language else f"{info}\n{code}".strip(), info if is_language else ""
                )
            case "table":
                self._table(node)
            case "hr":
                self.text += "———"
            case _:  # A paragraph or a heading.
                line_start = self.text.rfind("\n") + 1
                with self._marked("bold" if node.type == "heading" else None):
                    self._inline(node)
                if quoted and line_start < len(self.text):
                    self.marks.append(Mark(line_start, len(self.text), "quote"))

    def _inline(self, parent: Node) -> None:
        for node in parent.children:
            match node.type:
                case "softbreak" | "hardbreak":
                    self.text += "\n" + self._indent
                case "link" | "image":
                    self._link(node)
                case "code_inline":
                    with self._marked("code"):
                        self.text += node.content
                case _ if node.children:
                    with self._marked(_INLINE_MARKS.get(node.type)):
                        self._inline(node)
                case _:
                    self.text += node.content

    def _link(self, node: Node) -> None:
        start, marks = len(self.text), len(self.marks)
        url = str(node.attrs.get("href") or node.attrs.get("src") or "")
        self._inline(node)
        label = self.text[start:]
        del self.marks[marks:]  # Services disagree on what may be nested in a link.
        if node.markup == "autolink" or label == url:
            pass
        elif _LINKABLE.fullmatch(url) and label.strip() and not re.search(r"[@\n`]|://", label):
            self.marks.append(Mark(start, len(self.text), "link", url))
        elif url:
            self.text += f" ({url})" if label else url
        if title := node.attrs.get("title"):
            self.text += f" ({title})"

    def _pre(self, code: str, language: str = "") -> None:
        self.text = self.text.rstrip(" ")
        if self.text and not self.text.endswith("\n"):
            self.text += "\n"
        with self._marked("pre", language):
            self.text += code

    def _table(self, table: Node) -> None:
        rows = [row.children for section in table.children for row in section.children]
        lines = self._source_lines[slice(*table.map or (0, 0))]
        cells_typed = (len(_BORDER.findall(line.strip("> \t")[1:-1])) + 1 for line in lines)
        if max(cells_typed) > len(rows[0]):  # The parser has dropped the surplus cells.
            self._pre("\n".join(lines))
            return
        cells = [[_cell(cell) for cell in row] for row in rows]
        widths = [max(_width(cell.text) for cell in column) for column in zip(*cells, strict=True)]
        has_links = any(mark.kind == "link" for row in cells for cell in row for mark in cell.marks)
        if len(rows) > 1 and (has_links or sum(widths) + 2 * len(widths) > _WIDEST_TABLE):
            self._records(rows[0], rows[1:])
            return
        texts = [[cell.with_urls_spelt_out() for cell in row] for row in cells]
        texts.insert(1, ["-" * width for width in widths])
        padded = (map(_padded, row, widths) for row in texts)
        self._pre("\n".join("  ".join(row).rstrip() for row in padded))

    def _records(self, headings: list[Node], rows: list[list[Node]]) -> None:
        for place, row in enumerate(rows):
            for column, (heading, cell) in enumerate(zip(headings, row, strict=True)):
                self.text += "\n" if column else "\n\n" if place else ""
                with self._marked("bold"):
                    self._inline(heading)
                self.text += ": "
                self._inline(cell)

    @contextmanager
    def _marked(self, kind: str | None, value: str = "") -> Iterator[None]:
        start = len(self.text)
        yield
        if kind and start < len(self.text):
            self.marks.append(Mark(start, len(self.text), kind, value))


def _cell(node: Node) -> Styled:
    writer = _Writer([])
    writer._inline(node)
    return Styled(writer.text, tuple(writer.marks))


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))
