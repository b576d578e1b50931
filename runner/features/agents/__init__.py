"""Agent jobs: the step that asks a model, and the budgets that bound it.

The agents themselves are plugins.
"""
