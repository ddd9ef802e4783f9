"""The command line: one module a command, which parses, calls the API and prints."""
