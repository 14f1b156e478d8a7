"""Runs many random histories on every core, and goes on past those that fail.

Hypothesis draws them from the state machine, and each is run once however often it is drawn. One that fails is cut down
to the steps that matter and printed as a line of JSON, which `tests.proof.replay` takes.
"""

import argparse
import collections
import contextlib
import functools
import gc
import hashlib
import itertools
import json
import logging
import multiprocessing
import operator
import os
import random
import sys
from pathlib import Path

from tests.proof import doubting, histories, wide_histories

_DRAWN_PER_SEED = 500
_CHUNK = 40
_REPORTED_EVERY = 2000
_CUT_OF_A_KIND = 5
"""Cutting a history down costs several runs, so a process does it only for the first few that fail alike."""
_cut = collections.Counter()
_for_the_whole_process = contextlib.ExitStack()


def draw(seed, steps, machine):
    """Histories that have not been run, each step as JSON."""
    drawn = []

    class Script(machine):
        def __init__(self):
            super().__init__()
            self.steps = []

        def take(self, method, arguments):
            self.steps.append(json.dumps((method.__name__, arguments), sort_keys=True))

        def teardown(self):
            if len(self.steps) > 1:
                drawn.append(tuple(self.steps))

    histories.run(Script, _DRAWN_PER_SEED, seed, steps)
    return drawn


def distinct(pool, count, first_seed, steps, machine=histories.History):
    scripts, seeds = {}, itertools.count(first_seed)
    while missing := max(count - len(scripts), 0):
        round_of_seeds = itertools.islice(seeds, missing // _DRAWN_PER_SEED + 1)
        for drawn in pool.imap(functools.partial(draw, steps=steps, machine=machine), round_of_seeds):
            scripts.update(dict.fromkeys(drawn))
    return list(scripts)[:count]


def kept(file, draw_them):
    """The histories in the file. If there is no such file, they are drawn and written to it."""
    if file and file.exists():
        return list(map(tuple, json.loads(file.read_text())))
    scripts = draw_them()
    if file:
        file.write_text(json.dumps(scripts))
    return scripts


def replay(steps):
    """Its start says which machine a history is of."""
    return (wide_histories if steps[0][1]["start"] in wide_histories.STARTS else histories).replay(steps)


def headline(error):
    return f"{type(error).__name__}: {error}".partition("\n")[0]


def failure(steps):
    try:
        replay(steps)
    except Exception as error:
        return headline(error)
    return None


def shortened(steps, failed):
    """Without each step that the same failure does not need."""
    for index in reversed(range(1, len(steps))):
        if failure(fewer := steps[:index] + steps[index + 1 :]) == failed:
            steps = fewer
    return steps


def _shared_steps(one, other):
    return sum(itertools.takewhile(bool, map(operator.eq, one, other)))


def outcomes(scripts, machine=histories.History):
    """For each, how it ends, or None and why it fails. Steps that sorted neighbours share are taken once."""
    chunk = [list(map(json.loads, script)) for script in scripts]
    shared = list(itertools.starmap(_shared_steps, itertools.pairwise(scripts)))
    found, branches = [], {0: machine}
    for index, steps in enumerate(chunk):
        wanted_later = set(itertools.accumulate(shared[index:], min))
        depth = max(branches)
        history, taken = branches[depth](), depth
        try:
            for taken, (name, arguments) in enumerate(steps[depth:], start=depth + 1):
                getattr(history, name)(**arguments)
                if taken in wanted_later:
                    branches[taken] = history.branch()
            found.append((history.end(), None))
        except Exception as error:
            failed = headline(error)
            _cut[failed] += 1
            is_cut = _cut[failed] <= _CUT_OF_A_KIND
            found.append((None, {"failure": failed, "steps": shortened(steps[:taken], failed) if is_cut else steps}))
        branches = {taken: resume for taken, resume in branches.items() if taken <= max(wanted_later, default=0)}
    return found


def journalled(pool, chunks, machine, journal):
    """The outcomes of each chunk: first those that the journal has, then the rest, which it is given."""
    waiting = {hashlib.sha256(json.dumps(chunk).encode()).hexdigest()[:16]: chunk for chunk in chunks}
    with journal.open("a+") as file:
        file.seek(0)
        for line in file.read().splitlines():
            # A run that was killed may have left half a line.
            with contextlib.suppress(ValueError):
                digest, found = json.loads(line)
                if waiting.pop(digest, None):
                    yield list(map(tuple, found))
        results = pool.imap(functools.partial(outcomes, machine=machine), waiting.values())
        for digest, found in zip(waiting, results, strict=True):
            print("\n" + json.dumps([digest, found]), end="", file=file, flush=True)
            yield found


def _prepare(without=(), doubts_plans=False):
    if doubts_plans:
        _for_the_whole_process.enter_context(doubting.standing_plans())
    wide_histories.WideHistory.without = frozenset(without)
    logging.disable(logging.WARNING)
    gc.set_threshold(1_000_000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--steps", type=int, default=11, help="the most steps in one history")
    parser.add_argument("--seed", type=int, default=0, help=f"the first seed; each draws {_DRAWN_PER_SEED} histories")
    parser.add_argument("--jobs", type=int, help="processes; one for each core unless given")
    parser.add_argument("--wide", action="store_true", help="also mix in the steps of wide_histories")
    parser.add_argument("--journal", type=Path, default=Path(os.devnull), help="lets a run that was stopped go on")
    parser.add_argument("--keep", type=Path, help="keeps the histories, so that the same can run after a correction")
    parser.add_argument("--without", nargs="+", default=(), metavar="NAME", help="wide steps or checks to leave out")
    options = parser.parse_args()
    machine = wide_histories.WideHistory if options.wide else histories.History
    endings = collections.Counter()
    with multiprocessing.Pool(options.jobs, _prepare, [options.without, options.wide]) as pool:
        draw_them = functools.partial(distinct, pool, options.count, options.seed, options.steps, machine)
        scripts = sorted(kept(options.keep, draw_them))
        chunks = [scripts[first : first + _CHUNK] for first in range(0, len(scripts), _CHUNK)]
        # So that a run that is stopped early has sampled all kinds.
        random.Random(options.seed).shuffle(chunks)
        results = journalled(pool, chunks, machine, options.journal)
        for ending, failed in itertools.chain.from_iterable(results):
            endings[ending or "failed"] += 1
            if failed:
                print(json.dumps(failed), flush=True)
            if endings.total() % _REPORTED_EVERY == 0 or endings.total() == len(scripts):
                print(f"{endings.total()} histories: {dict(endings.most_common())}", file=sys.stderr, flush=True)
    return 1 if endings["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
