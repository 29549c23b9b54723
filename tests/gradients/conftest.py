from tests.cache.conftest import summaries  # noqa: F401
