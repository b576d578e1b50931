"""Emphasis in Chinese, Japanese and Korean.

CommonMark wants a space outside a marker that has punctuation inside it, as in `**Note:** text`.
These languages write no such space.
"""

from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType


class CjkInlineParser(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        state = _State(src, md, env, tokens)
        self.tokenize(state)
        for finish in self.ruler2.getRules(""):
            finish(state)
        return state.tokens


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:
        found = super().scanDelims(start, canSplitWord)
        end = start + found.length
        before, after = self.src[start - 1 : start], self.src[end : min(end + 1, self.posMax)]
        is_mask = found.length > 3  # As in a card's number.
        if is_mask or not (canSplitWord and before.strip() and after.strip()):
            return found
        # A lone asterisk is often a product or a wildcard, and so is one before a slash or a dot.
        if found.length == 1:
            opens, closes = False, _is_wide(before) and _is_wide(after)
        else:
            is_cjk = _is_wide(before) or _is_wide(after)
            # The same sign after the next marker means a list of masked names.
            is_list = self.src[end : end + 200].partition(self.src[start:end])[2][:1] == after
            opens, closes = is_cjk and after not in "/." and not is_list, is_cjk
        return Scanned(
            found.can_open or (opens and before.isalnum()),
            found.can_close or (closes and after.isalnum()),
            found.length,
        )


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")
