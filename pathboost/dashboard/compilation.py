"""The server's compilation pool, and its progress as a status line."""

from pathboost.precompilation.startup import create_server_pool

COMPILATION_POOL = create_server_pool()


def describe_compilation() -> str:
    """Return a status line while the server compiles a kernel or waits for one, and otherwise ""."""
    progress = COMPILATION_POOL.progress
    return f"First start only: compiling {progress} for this computer" if progress else ""
