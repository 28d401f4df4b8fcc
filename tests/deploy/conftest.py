import pytest


@pytest.fixture(autouse=True)
def secret_file(tmp_path, monkeypatch):
    """A known secret, so that every draw repeats and no test writes to the real home."""
    path = tmp_path / "state" / "secret"
    path.parent.mkdir()
    path.touch(0o600)
    path.write_text(f"feint-secret-1 {bytes(range(100, 132)).hex()}\n")
    monkeypatch.setenv("FEINT_SECRET_FILE", str(path))
    return path
