"""Fuzzing of the parsers: `make fuzz` under atheris, and seeded in test_fuzzing.py."""
