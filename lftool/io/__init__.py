"""Reading and writing light fields: one module a format."""
