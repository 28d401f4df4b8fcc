from tests.deploy.conftest import secret_file

__all__ = ["secret_file"]
