"""Strict loopback fakes of the chat services.

Where a service would accept a message but cut or split it, its fake refuses the message.
"""
