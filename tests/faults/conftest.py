import pytest

from disturbing import OLD


@pytest.fixture
def small(repo):
    """A repo that has learned little, so that it is quick to refine and to copy."""
    repo.learn(OLD)
    return repo
