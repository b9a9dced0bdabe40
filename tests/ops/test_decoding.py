"""Viterbi, CTC and beam search."""

from itertools import pairwise, product

import numpy as np
import pytest

from lite import InputError, LoDTensor

from support import NATIVE_TARGETS, build, check_op, noise, op, refusal


def best_path(emissions, moves, start, stop):
    """The score and tags of the best of all paths, each of which is tried."""
    steps, tags = emissions.shape
    paths = np.array(list(product(range(tags), repeat=steps)))
    scores = emissions[np.arange(steps), paths].sum(1) + moves[paths[:, :-1], paths[:, 1:]].sum(1)
    scores += start[paths[:, 0]] + stop[paths[:, -1]]
    return scores.max(), paths[scores.argmax()].tolist()


def crf_path(emissions, table):
    return best_path(emissions, table[2:], table[0], table[1])[1] if len(emissions) else []


@pytest.mark.parametrize(("tags", "longest"), [(1, 3), (3, 6), (8, 4), (17, 3), (34, 2)])
def test_crf_decoding(tags, longest):
    offsets = [0, longest, longest, longest + 1, longest + 3]
    x, table = noise(offsets[-1], tags), noise(tags + 2, tags, seed=1)
    path = [[tag] for begin, end in pairwise(offsets) for tag in crf_path(x[begin:end], table)]
    inputs = {"Emission": LoDTensor(x, [offsets]), "Transition": table}
    check_op("crf_decoding", inputs, {}, LoDTensor(path, [offsets]), "ViterbiPath", kernel="viterbi")


def test_crf_decoding_gives_ties_to_the_first_tag():
    inputs = {"Emission": LoDTensor(np.float32([[0, 1, 1]] * 2), [[0, 2]]), "Transition": np.zeros((5, 3), np.float32)}
    check_op("crf_decoding", inputs, {}, LoDTensor([[1], [1]], [[0, 2]]), "ViterbiPath", kernel="viterbi")


def test_crf_decoding_of_a_padded_batch():
    x, table, lengths = noise(3, 4, 5), noise(7, 5), np.int64([4, 0, 2])
    path = np.int64([crf_path(rows[:length], table) + [0] * (4 - length) for rows, length in zip(x, lengths)])
    inputs = {"Emission": x, "Transition": table, "Length": lengths}
    check_op("crf_decoding", inputs, {}, path, "ViterbiPath", kernel="viterbi")
    labels = path + np.int64([0, 1, 0, 0])
    agrees = np.int64([[1, 0, 1, 1], [0, 0, 0, 0], [1, 0, 0, 0]])
    check_op("crf_decoding", inputs | {"Label": labels}, {}, agrees, "ViterbiPath")
    assert "shape [7, 5]" in refusal("crf_decoding", inputs | {"Transition": table[2:]}, {}, "ViterbiPath")


@pytest.mark.parametrize("target", ["reference", *NATIVE_TARGETS])
def test_crf_decoding_refuses_a_length_out_of_range(target):
    feeds = {"Emission": noise(2, 4, 5), "Transition": noise(7, 5), "Length": np.int64([4, 5])}
    model = build([op("crf_decoding", {name: name for name in feeds}, {"ViterbiPath": "y"})], feeds, target=target)
    with pytest.raises(InputError, match=r"crf_decoding.*Length.*from 0 to 4"):
        model.run(feeds)


@pytest.mark.parametrize("has_boundaries", [False, True])
@pytest.mark.parametrize(("lengths", "kernel"), [([3, 1, 2], "viterbi"), ([4, 0, 1], None)])
def test_viterbi_decode(has_boundaries, lengths, kernel):
    x, table = noise(3, 4, 6), noise(6, 6)
    start, stop = table[-1] * has_boundaries, table[-2] * has_boundaries
    found = [
        best_path(rows[:length], table, start, stop) if length else ((rows[0] + start).max(), [])
        for rows, length in zip(x, lengths)
    ]
    paths = np.int64([path + [0] * (max(lengths) - len(path)) for _, path in found])
    inputs, attrs = (
        {"Input": x, "Transition": table, "Length": np.int64(lengths)},
        {"include_bos_eos_tag": has_boundaries},
    )
    expected = [np.float32([score for score, _ in found]), paths]
    check_op("viterbi_decode", inputs, attrs, expected, ["Scores", "Path"], kernel=kernel)
    assert "from 0 to 4" in refusal("viterbi_decode", inputs | {"Length": np.int64([1, 5, 1])}, {}, ["Scores", "Path"])


def test_ctc_align():
    x = LoDTensor(np.int32([1, 1, 0, 1, 1, 2, 2])[:, None], [[0, 4, 4, 7]])
    check_op("ctc_align", {"Input": x}, {}, LoDTensor(np.int32([[1], [1], [1], [2]]), [[0, 2, 2, 4]]), "Output")
    expected = LoDTensor(np.int32([[0], [2], [2]]), [[0, 1, 1, 3]])
    check_op("ctc_align", {"Input": x}, {"blank": 1, "merge_repeated": False}, expected, "Output")
    nested = LoDTensor(x.array, [[0, 2], [0, 4, 7]])
    check_op("ctc_align", {"Input": nested}, {}, LoDTensor(np.int32([[1], [1], [2]]), [[0, 3]]), "Output")
    blanks = LoDTensor(np.int32([[0], [0]]), [[0, 2]])
    check_op("ctc_align", {"Input": blanks}, {}, LoDTensor(np.int32([[-1]]), [[0, 0]]), "Output")
    inputs = {"Input": np.int64([[0, 3, 3, 4], [4, 0, 4, 5]]), "InputLength": np.int64([[4], [1]])}
    expected = [np.int64([[3, 4, 9, 9], [4, 9, 9, 9]]), np.int64([[2], [1]])]
    check_op("ctc_align", inputs, {"padding_value": 9}, expected, ["Output", "OutputLength"])
    assert "must have a LoD" in refusal("ctc_align", {"Input": inputs["Input"]}, {}, "Output")
    assert "from 0 to 4" in refusal("ctc_align", inputs | {"InputLength": np.int64([5, 1])}, {}, "Output")


BEAM_OUTPUTS = ["selected_ids", "selected_scores", "parent_idx"]


def beam_step(ids, scores, lod):
    return [LoDTensor(np.int64(ids)[:, None], lod), LoDTensor(np.float32(scores)[:, None], lod)]


def beam_inputs(last_ids, last_scores, scores):
    lod = [[0, 2, 4], [0, 1, 2, 3, 4]]
    ids, totals = beam_step(last_ids, last_scores, lod)
    return {"pre_ids": ids, "pre_scores": totals, "scores": LoDTensor(np.float32(scores), lod)}


def test_beam_search():
    inputs = beam_inputs([5, 6, 0, 7], [1, 1, 4, 1], [[1, 2, 3], [0, 9, 0], [8, 8, 8], [1, 5, 2]])
    inputs["ids"] = np.arange(10, 22).reshape(4, 3)
    expected = beam_step([12, 14, 0, 20], [3, 9, 4, 5], [[0, 2, 4], [0, 1, 2, 3, 4]])
    check_op("beam_search", inputs, {"beam_size": 2, "end_id": 0}, [*expected, np.int32([0, 1, 2, 3])], BEAM_OUTPUTS)
    assert "no LoD level 2" in refusal("beam_search", inputs, {"beam_size": 2, "end_id": 0, "level": 2}, BEAM_OUTPUTS)


def test_beam_search_adds_logarithms_and_prunes_a_source_that_has_ended():
    inputs = beam_inputs([0, 0, 6, 7], [1, 2, 3, -9], np.exp([[0, 0, 0], [0, 0, 0], [-3, -2, -1], [0, 0, 0]]))
    expected = [*beam_step([2, 1], [2, 1], [[0, 2, 4], [0, 0, 0, 2, 2]]), np.int32([2, 2])]
    check_op("beam_search", inputs, {"beam_size": 2, "end_id": 0, "is_accumulated": False}, expected, BEAM_OUTPUTS)


def test_beam_search_gives_ties_to_the_later_prefix():
    inputs = beam_inputs([1] * 4, [0] * 4, [[5, 0], [0, 5], [5, 5], [0, 0]])
    expected = [*beam_step([1, 1], [5, 5], [[0, 2, 4], [0, 0, 1, 2, 2]]), np.int32([1, 2])]
    check_op("beam_search", inputs, {"beam_size": 1, "end_id": 9}, expected, BEAM_OUTPUTS)


def array_of(values):
    return np.fromiter(values, object, len(values))


def test_beam_search_decode():
    steps = [
        beam_step([1, 1], [0, 0], [[0, 1, 2], [0, 1, 2]]),
        beam_step([4, 0, 0], [1, 2, 3], [[0, 1, 2], [0, 2, 3]]),
        beam_step([5, 0], [4, 2], [[0, 2, 3], [0, 1, 2, 2]]),  # the second source is pruned
        beam_step([6, 0], [1, 2], [[0, 2, 2], [0, 1, 2]]),
        beam_step([], [], [[0, 2, 2], [0, 0, 0]]),
    ]

    def inputs(steps):
        return {"Ids": array_of([ids for ids, _ in steps]), "Scores": array_of([scores for _, scores in steps])}

    attrs, outputs, lod = {"beam_size": 2, "end_id": 0}, ["SentenceIds", "SentenceScores"], [[0, 2, 3], [0, 2, 6, 8]]
    expected = [LoDTensor([1, 0, 1, 4, 5, 6, 1, 0], lod), LoDTensor(np.float32([0, 2, 0, 1, 4, 1, 0, 3]), lod)]
    check_op("beam_search_decode", inputs(steps), attrs, expected, outputs)
    assert "beam_size is 1" in refusal("beam_search_decode", inputs(steps), attrs | {"beam_size": 1}, outputs)
    assert "step before" in refusal("beam_search_decode", inputs(steps[::2]), attrs, outputs)


def test_gather_tree():
    ids, parents = np.int32([[[1, 2]], [[3, 4]], [[5, 6]]]), np.int32([[[7, 7]], [[1, 1]], [[1, 0]]])
    check_op("gather_tree", {"Ids": ids, "Parents": parents}, {}, np.int32([[[2, 2]], [[4, 3]], [[5, 6]]]))
    assert "from 0 to 1" in refusal("gather_tree", {"Ids": ids, "Parents": -parents})
