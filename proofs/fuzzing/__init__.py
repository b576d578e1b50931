"""The fuzzers that fuzz.py runs: for each parser, its inputs and its promises."""
