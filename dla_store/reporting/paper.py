"""Figures published by Griffin, Wahab and Newell (2013), for 660 words and the BNC."""

import pandas as pd

CURVE = pd.DataFrame(
    [
        ("identification", 2, 0.54),
        ("naming", 2, 0.53),
        ("identification", 4, 0.61),
        ("identification", 658, 0.87),
        ("naming", 658, 0.84),
    ],
    columns=["task", "known", "accuracy"],
)
# With 512 known.
RIVALS = pd.DataFrame(
    [("identification", 3, 0.69), ("naming", 32, 0.18)], columns=["task", "rivals", "accuracy"]
)
DEPTH_SLOPE = "0.9 points a step (0.3 to 1.6)"
BEST_QUADRUPLE = (
    "carriages, lake, snake and wardrobe, at 73% identification against 61% for random sets"
)
ORDERINGS = (
    "dst > vec > jcs > ngd ≈ pth > ort; colour+texton above either alone; mirroring > proxy > foil"
)
