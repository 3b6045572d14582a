"""Tables, servers and a client for the tests."""
