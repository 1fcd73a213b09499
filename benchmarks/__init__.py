"""`make bench`. Timings live here, never in the tests."""
