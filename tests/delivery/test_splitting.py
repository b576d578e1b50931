"""Where a text is cut."""

from runner_builtins.chat.splitting import split
from runner_builtins.chat.styled import Mark, Styled


def test_a_link_with_no_space_before_it_moves_whole_to_the_next_piece():
    whole = Styled("0123456789read this", (Mark(10, 19, "link", "https://e.example"),))
    pieces = split(whole, lambda piece: len(piece.text) <= 17, 17)
    assert [piece.text for piece in pieces] == ["0123456789", "read this"]
