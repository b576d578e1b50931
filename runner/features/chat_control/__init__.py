"""`chat_control`: commands and answers from a chat, which a worker of each tick fetches."""
