"""One package per op: its cases, its contract and its test."""
