"""Arguments, printing and exit codes. Heavy libraries load inside the commands that use them."""
