"""The datasets made from photos."""

from dla_store.store.schema.kinds import Group, Variable

DATASETS = {
    "images": Group(
        "The photos in use. Every feature uses these image slots.",
        {
            "file": Variable("word image", "str", "The photo's name within the source, or empty"),
            "stamp": Variable("word image", "str", "Its size and time, checksum or ETag"),
            "pixel_digest": Variable("word image", "int64", "A hash of its signature"),
            "n_images": Variable("word", "int32", "How many photos the word has"),
            "signature": Variable(
                "photo sample",
                "uint8",
                "Each photo in use, word by word, at 16 x 16: for finding near duplicates",
                {"photo": 16_384},
                optional=True,
            ),
            "checksum": Variable("photo", "int64", "The CRC-32 of its thumbnail", optional=True),
            "thumbnail": Variable(
                "word example y x channel",
                "uint8",
                "The first photos, padded with white",
                file_per_word=True,
            ),
            "thumbnail_size": Variable("word example axis", "int32", "Their height and width"),
        },
    ),
    "histograms/*": Group(
        "One histogram of each photo.",
        {
            "histogram": Variable("word image bin", "float32", "Unit sum; NaN in unused slots"),
            "codebook": Variable(
                "bin descriptor", "float32", "SIFT's k-means centres", optional=True
            ),
        },
    ),
    "embeddings/*": Group(
        "One embedding of each photo.",
        {"vector": Variable("word image dimension", "float32", "NaN in unused slots")},
    ),
}
