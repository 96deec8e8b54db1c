import random

from packaging.version import Version

from compat.runs.edges import Edge, TrialResult, find_edge

ROW = [Version(str(number)) for number in range(40)]


def search(showings, hints=(), row=ROW, **options):
    tried = []
    edge = find_edge(row, lambda v: tried.append(v) or showings[v], hints, **options)
    return edge, tried


def faulty_until(last, row=ROW):
    return {v: TrialResult.FAULT if v <= Version(str(last)) else TrialResult.WORKS for v in row}


def test_the_edge_is_exact_whatever_the_hints_and_gaps():
    rng = random.Random(3)
    for _ in range(500):
        showings = faulty_until(rng.randrange(len(ROW)))
        showings |= dict.fromkeys(rng.sample(ROW[1:], rng.randrange(12)), TrialResult.NO_INSTALL)
        edge, tried = search(showings, rng.sample(ROW, rng.randrange(4)))
        assert edge.last == [v for v in ROW if showings[v] is TrialResult.FAULT][-1]
        assert edge.works == next((v for v in ROW if showings[v] is TrialResult.WORKS), None)
        assert len(tried) == len(set(tried))


def test_a_hint_on_either_side_of_the_edge_leaves_two_trials():
    for hint in ROW[17:19]:
        edge, tried = search(faulty_until(17), [hint])
        assert (edge, sorted(tried)) == (Edge(ROW[17], ROW[18], ROW[18]), ROW[17:19])


def test_a_wrong_hint_does_not_start_a_walk():
    assert len(search(faulty_until(35), [ROW[2]])[1]) <= 8


def test_another_failure_ends_the_range_but_is_no_pass():
    assert search(faulty_until(5) | {ROW[6]: TrialResult.OTHER})[0] == Edge(ROW[5], ROW[6], None)


def test_a_fault_that_never_ends_has_nothing_beyond():
    assert search(faulty_until(39))[0] == Edge(ROW[39], None, None)


def test_a_major_release_is_tried_before_the_patches_around_it():
    row = [
        Version(f"{major}.0.{patch}")
        for major, count in ((1, 5), (2, 12))
        for patch in range(count)
    ]
    edge, tried = search(faulty_until("1.0.4", row), row=row)
    assert (str(edge.works), len(tried)) == ("2.0.0", 2)


def test_a_search_that_is_cut_short_claims_only_what_it_ran():
    edge, tried = search(faulty_until(35), most=2)
    assert (edge.last, len(tried)) == (max(tried), 2)
