"""The options that several commands share, and the code that declares and validates them."""
