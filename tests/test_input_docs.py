"""The examples on the pages about inputs and encoders run."""

import shutil

from tests.helpers import photo, read, saved, write
from tests.test_docs import examples, run

THINGS = """\
Word\tuniqueID\tBottom-up Category (Human Raters)\tWordnet ID4
bat\tbat1\tanimal\tbat.n.01
bat\tbat2\tsports equipment\tbat.n.05
ice cream\tice_cream\tfood, dessert\tice_cream.n.01
owl\towl\tanimal, bird\towl.n.01
"""


def test_things_as_published(tmp_path):
    write(tmp_path / "things-concepts.tsv", THINGS)
    for index, folder in enumerate(["bat1", "bat2", "ice_cream", "owl"]):
        for number in range(3):
            write(tmp_path / f"p/{folder}/{folder}_0{number}s.jpg", saved(photo([index, number])))
    shutil.make_archive(tmp_path / "things", "zip", tmp_path / "p")
    (example,) = examples("inputs.md")
    run(*example, tmp_path)
    images = read(tmp_path / "things.zarr", "images")
    assert images["category"].to_series().to_dict() == {"ice cream": "food", "owl": "animal"}
    assert images["n_images"].values.tolist() == [3, 3]


def test_the_encoders_page(tiny, inputs, tmp_path):
    """Folders of small models stand under the published models' names."""
    shutil.copytree(inputs["images"], tmp_path / "photos")
    write(tmp_path / "texts/all.txt", inputs["corpus"].read_text())
    shutil.copytree(tiny("dinov2"), tmp_path / "facebook/dinov2-small")
    shutil.copytree(tiny("mpnet"), tmp_path / "sentence-transformers/all-mpnet-base-v2")
    ((language, code),) = examples("encoders.md")
    run(language, f"exec 3>&2 2>notices; trap 'cat notices >&3' EXIT\n{code}", tmp_path)
    assert "leaked" not in (tmp_path / "notices").read_text()
    assert len(list(tmp_path.glob("study.zarr/results/evaluate-lm-dino*"))) == 3  # two layers too
