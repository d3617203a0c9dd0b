"""The row layout: labels, validation, and the ways from users' data to rows."""
