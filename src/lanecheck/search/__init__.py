"""Which cases a test runs, and how a failing one gets smaller."""
