from runner.api import Context, collector


@collector("greet")
def greet(ctx: Context, who: str = "world") -> str:
    """Greets someone, and counts the greetings."""
    ctx.checkpoint["count"] = ctx.checkpoint.get("count", 0) + 1
    return f"hello {who} #{ctx.checkpoint['count']}"
