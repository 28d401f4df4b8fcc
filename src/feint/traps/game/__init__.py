"""The DIFT game: its rules and judge, the exact solver, and the learned one."""
