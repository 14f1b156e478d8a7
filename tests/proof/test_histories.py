from tests.proof import histories


def test_random_histories_keep_the_promises_and_end_ready_or_explained():
    endings = histories.run(60, shrink=False)
    assert endings["Ready"] > 0
