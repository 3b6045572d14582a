"""Routes by resource. A route parses, calls one operation and shapes the answer; its name is its operation id."""
