import threading

from doris_admin_operator.runtime.cache import turns


def test_a_new_reconcile_waits_only_while_every_turn_is_taken():
    shared, answered = turns.Turns(), threading.Event()
    all_calling = threading.Barrier(turns.CALLS_AT_ONCE + 1)
    shared.wait_for_room()

    def call():
        with shared.call():
            all_calling.wait()
            answered.wait()

    for _ in range(turns.CALLS_AT_ONCE):
        threading.Thread(target=call, daemon=True).start()
    all_calling.wait(30)
    newcomer = threading.Thread(target=shared.wait_for_room, daemon=True)
    newcomer.start()
    newcomer.join(0.1)
    assert newcomer.is_alive()
    answered.set()
    newcomer.join(30)
    assert not newcomer.is_alive()
