"""One module a section. Its `measure(session)` yields rows of the table of targets."""
