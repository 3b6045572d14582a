"""The check stage: what should each cell be, given the rest of its row? docs/findings.md explains the method."""
