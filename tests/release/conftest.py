from tests.release.project import project

__all__ = ["project"]
