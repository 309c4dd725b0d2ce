"""Finding the cause of a failure: time travel, the gdb server, and the analyses built on them."""
