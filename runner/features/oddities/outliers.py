"""Whether a value is far from those before it."""

LEAST_HISTORY = 7
_SETTLING = 2  # A change stays odd for this many further runs, and is then the new normal.
_BEYOND_ALL, _BEYOND_USUAL = 3, 5


def usual_if_far(values: list[float], least_difference: float) -> float | None:
    """The usual value, if the first of these, which is the newest, is far from the others.

    It must be a multiple or a fraction of every earlier value, so noise widens what is allowed.
    """
    newest, *earlier = values
    if len(earlier) < LEAST_HISTORY:
        return None
    if len(earlier) >= LEAST_HISTORY + _SETTLING:
        del earlier[:_SETTLING]
    if min(earlier) / _BEYOND_ALL <= newest <= _BEYOND_ALL * max(earlier):
        return None
    from statistics import median  # Every view loads this module, and few come this far.

    usual = median(earlier)
    is_far = not usual / _BEYOND_USUAL <= newest <= _BEYOND_USUAL * usual
    return usual if is_far and abs(newest - usual) >= least_difference else None
