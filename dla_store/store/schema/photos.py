"""The datasets made from photos."""

from dla_store.store.schema.kinds import Group, Variable

_FEW_WORDS = {"word": 11}

DATASETS = {
    "images": Group(
        "The photos in use. Every feature uses these image slots.",
        {
            "file": Variable("word image", "str", "The photo's name within the source, or empty"),
            "stamp": Variable("word image", "str", "Its size and time, checksum or ETag"),
            "pixel_digest": Variable("word image", "int64", "A hash of its thumbnail"),
            "n_images": Variable("word", "int32", "How many photos the word has"),
            "folder_digest": Variable("word", "str", "A hash of the word's files, used or not"),
            "thumbnail": Variable(
                "word example y x channel",
                "uint8",
                "The first photos, padded with white",
                {"word": 1},
            ),
            "thumbnail_size": Variable("word example axis", "int32", "Their height and width"),
        },
    ),
    "histograms/*": Group(
        "One histogram of each photo.",
        {
            "histogram": Variable(
                "word image bin", "float32", "Unit sum; NaN in unused slots", _FEW_WORDS
            ),
            "codebook": Variable(
                "bin descriptor", "float32", "SIFT's k-means centres", optional=True
            ),
        },
    ),
    "embeddings/*": Group(
        "One embedding of each photo.",
        {"vector": Variable("word image dimension", "float32", "NaN in unused slots", _FEW_WORDS)},
    ),
}
