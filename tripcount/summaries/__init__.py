"""What is known of whole functions. Each is solved once, callees first, and call sites instantiate it."""
