"""Table 3 of Sangeetha, Subbiah and Srinivasan (2013), and the slips that explain the rest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import intervals

import skmhg

COUNTS = np.array([[0, 6, 0, 5], [3, 3, 0, 6], [6, 0, 2, 4], [5, 1, 6, 0], [2, 0, 5, 0]])
SIZES = COUNTS.sum(axis=1)[:, None, None]
# The printed bounds, in thousandths.
PRINTED = {
    "QH": [
        [(0, 415), (205, 848), (0, 415), (152, 795)],
        [(59, 638), (59, 638), (0, 394), (186, 814)],
        [(186, 814), (0, 394), (30, 567), (96, 702)],
        [(138, 761), (9, 487), (186, 814), (0, 394)],
        [(52, 746), (0, 527), (254, 948), (0, 527)],
    ],
    "GM": [
        [(0, 362), (229, 829), (0, 362), (171, 771)],
        [(68, 603), (68, 603), (0, 342), (208, 792)],
        [(208, 792), (0, 342), (35, 527), (109, 672)],
        [(155, 735), (10, 441), (208, 792), (0, 342)],
        [(61, 713), (0, 471), (287, 939), (0, 471)],
    ],
    "CLT": [
        [(0, 0), (170, 920), (0, 0), (80, 830)],
        [(0, 562), (0, 562), (0, 0), (139, 861)],
        [(139, 861), (0, 0), (0, 435), (0, 673)],
        [(61, 772), (0, 283), (139, 861), (0, 0)],
        [(104, 580), (0, 0), (288, 1141), (0, 0)],
    ],
    "CLT-CC": [
        [(0, 0), (125, 875), (0, 0), (34, 784)],
        [(0, 521), (0, 521), (0, 0), (98, 819)],
        [(98, 819), (0, 0), (0, 394), (0, 632)],
        [(20, 730), (0, 241), (98, 819), (0, 0)],
        [(0, 641), (0, 0), (216, 1000), (0, 0)],
    ],
    "SG": [
        [(0, 346), (364, 892), (0, 346), (273, 801)],
        [(0, 527), (0, 527), (0, 277), (250, 777)],
        [(250, 783), (0, 283), (0, 450), (83, 616)],
        [(167, 692), (0, 359), (250, 776), (0, 276)],
        [(143, 684), (0, 398), (571, 1000), (0, 398)],
    ],
    "FS": [
        [(0, 89), (456, 635), (0, 89), (365, 544)],
        [(168, 332), (168, 332), (0, 82), (418, 582)],
        [(418, 582), (0, 82), (85, 248), (252, 415)],
        [(335, 498), (2, 165), (418, 582), (0, 82)],
        [(146, 426), (0, 140), (574, 854), (0, 140)],
    ],
    "MD": [
        [(2, 226), (228, 710), (2, 235), (179, 645)],
        [(78, 487), (77, 487), (2, 218), (212, 679)],
        [(209, 676), (2, 221), (44, 402), (119, 550)],
        [(165, 619), (17, 320), (211, 677), (2, 219)],
        [(67, 562), (3, 303), (267, 813), (3, 307)],
    ],
}
# The cells that the paper marks as leaving [0, 1].
FLAGGED = {
    "CLT": ["", "ab", "cd", "b", "c"],
    "CLT-CC": ["ac", "abc", "bcd", "bd", "abcd"],
    "FS": ["ac", "c", "b", "d", "bd"],
}


def printed(method):
    return np.array(PRINTED[method]) / 1000


def assert_flagged(bounds, method):
    expected = [[cell in cells for cell in "abcd"] for cells in FLAGGED[method]]
    assert_array_equal(((bounds < 0) | (bounds > 1)).any(axis=-1), expected)


@pytest.mark.parametrize(
    ("method", "estimator", "tolerance"),
    [
        ("QH", skmhg.QuesenberryHurstInterval(), 0.0006),
        ("GM", skmhg.GoodmanInterval(), 0.0006),
        ("SG", skmhg.SisonGlazInterval(), 0.002),
        ("MD", skmhg.DirichletInterval(simultaneous=False), 0.008),
    ],
)
def test_printed_bounds(method, estimator, tolerance):
    assert_allclose(intervals(estimator, COUNTS), printed(method), atol=tolerance, rtol=0)


def test_wald_differs_by_one_misprint():
    uncut = intervals(skmhg.WaldInterval(clip=False), COUNTS)
    agrees = (abs(uncut.clip(min=0) - printed("CLT")) < 0.0006).all(axis=-1)
    assert np.argwhere(~agrees).tolist() == [[4, 0]]
    # That cell mirrors the one with 5 of 7, which is printed rightly.
    assert_allclose(uncut[4, 0], 1 - printed("CLT")[4, 2, ::-1], atol=0.0006)
    uncut[4, 0] = printed("CLT")[4, 0]
    assert_flagged(uncut, "CLT")


def test_the_paper_shifts_the_corrected_upper_end_down():
    right = intervals(skmhg.WaldCCInterval(clip=False), COUNTS)
    slipped = right - np.array([0, 1]) / SIZES
    assert_allclose(slipped.clip(0, 1), printed("CLT-CC"), atol=0.0006, rtol=0)
    assert_flagged(slipped, "CLT-CC")


def test_the_paper_drops_the_root_from_fitzpatrick_scott():
    right = intervals(skmhg.FitzpatrickScottInterval(clip=False), COUNTS)
    slipped = right.mean(axis=-1, keepdims=True) + np.array([-1.96, 1.96]) / (2 * SIZES)
    assert_allclose(slipped.clip(0, 1), printed("FS"), atol=0.0006, rtol=0)
    assert_flagged(slipped, "FS")
    assert (np.diff(right) > 3 * np.diff(slipped)).all()
