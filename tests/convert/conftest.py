from tests.convert.projects import project

__all__ = ["project"]
