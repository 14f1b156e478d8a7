import logging

import pytest


@pytest.fixture(autouse=True)
def _quiet_operator():
    """Capturing every Event's log line would cost more than the runs themselves."""
    logging.disable(logging.WARNING)
    yield
    logging.disable(logging.NOTSET)
