"""What the chat deliveries share: styled text, reading Markdown into it, and splitting it."""
