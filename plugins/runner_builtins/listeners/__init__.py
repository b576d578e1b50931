"""Reading what people write and choose in the chat services. The deliveries import these."""
