"""Compiled code kept between runs."""

import os
from pathlib import Path

import jax


def keep_compiled_code() -> None:
    """Keep it in the user's cache folder, unless JAX_COMPILATION_CACHE_DIR names another."""
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "feint" / "jax"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # What is in it gets run.
    except OSError:
        return  # With a read-only home, every run compiles.
    jax.config.update("jax_compilation_cache_dir", str(folder))
