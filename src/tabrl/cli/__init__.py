"""The command line. Each command has a module that parses options, calls the API and prints."""
