"""Python scripts that list their dependencies in a header (PEP 723), which uv installs."""
