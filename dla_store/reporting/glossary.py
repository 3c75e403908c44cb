"""What each measure, feature and learner is, and the works that those sentences cite."""

from dla_store.reporting.sections import brief
from dla_store.store.reader import Store

# A text cites a work by its key.
REFERENCES = {
    "Aherne et al., 1998": "Aherne FJ, Thacker NA, Rockett PI (1998). The Bhattacharyya metric as "
    "an absolute similarity measure for frequency coded data. Kybernetika 34: 363–368.",
    "Berlin and Kay, 1969": "Berlin B, Kay P (1969). Basic Color Terms: their Universality and "
    "Evolution. Berkeley: University of California Press.",
    "Cilibrasi and Vitanyi, 2007": "Cilibrasi RL, Vitanyi PMB (2007). The Google similarity "
    "distance. IEEE Transactions on Knowledge and Data Engineering 19: 370–383.",
    "Crosier and Griffin, 2010": "Crosier M, Griffin LD (2010). Using Basic Image Features for "
    "texture classification. International Journal of Computer Vision 88: 447–460.",
    "Efron and Tibshirani, 1993": "Efron B, Tibshirani R (1993). An Introduction to the Bootstrap. "
    "Boca Raton: Chapman & Hall.",
    "Fellbaum, 1998": "Fellbaum C (1998). WordNet: An Electronic Lexical Database. Bradford Book.",
    "Griffin et al., 2013": "Griffin LD, Wahab MH, Newell AJ (2013). Distributional Learning of "
    "Appearance. PLoS ONE 8(2): e58074. doi:10.1371/journal.pone.0058074",
    "Lowe, 2004": "Lowe DG (2004). Distinctive image features from scale-invariant keypoints. "
    "International Journal of Computer Vision 60: 91–110.",
    "Needleman and Wunsch, 1970": "Needleman SB, Wunsch CD (1970). A general method applicable to "
    "search for similarities in amino acid sequence of two proteins. Journal of Molecular "
    "Biology 48: 443.",
    "Patwardhan and Pedersen, 2006": "Patwardhan S, Pedersen T (2006). Using WordNet-based context "
    "vectors to estimate the semantic relatedness of concepts. EACL 2006 Workshop Making Sense of "
    "Sense: 1–8.",
    "Pedersen et al., 2004": "Pedersen T, Patwardhan S, Michelizzi J (2004). WordNet::Similarity: "
    "measuring the relatedness of concepts. Demonstration Papers at HLT-NAACL 2004: 38–41.",
    "Rohde et al., 2009": "Rohde DLT, Gonnerman LM, Plaut DC (2009). An improved model of semantic "
    "similarity based on lexical co-occurrence. Cognitive Science: 1–33.",
}
_GOOGLE = "the normalised Google distance (Cilibrasi and Vitanyi, 2007), from"
# Braces take the settings of the dataset that the name is computed from.
_MEANINGS = {
    "measure": {
        "dst": "distributional distance: one minus the correlation of two words' COALS vectors "
        "(Rohde et al., 2009), which count {contexts:,} context words within four places",
        "svd": "one minus the correlation of COALS vectors (Rohde et al., 2009) that were reduced "
        "to at most 800 dimensions",
        "pth": "the number of steps between two nouns in WordNet's hierarchy (Fellbaum, 1998)",
        "jcs": "the Jiang-Conrath distance in WordNet (Fellbaum, 1998; Pedersen et al., 2004), "
        "with one added to each sense's count",
        "vec": "the cosine distance of vectors made from WordNet's definitions (Patwardhan and "
        "Pedersen, 2006)",
        "ngd": f"{_GOOGLE} pages of the corpus and not from a search engine",
        "ngd-hits": f"{_GOOGLE} a supplied table of hit counts",
        "ort": "a control: how differently two words are spelled (Needleman and Wunsch, 1970)",
    },
    "features": {
        "colour": "a photo's histogram of the 11 basic colours (Berlin and Kay, 1969)",
        "texton": "a photo's histogram of 529 local patterns: pairs of oriented Basic Image "
        "Features (Crosier and Griffin, 2010) at scales of {sigmas[0]:g} and {sigmas[1]:g} pixels, "
        "with a flatness threshold of {epsilon:g}",
        "sift": "a photo's histogram of dense SIFT descriptors (Lowe, 2004) by k-means cluster",
    },
    "algorithm": {
        "mirroring": "a learner that pairs a word with the appearance whose distances to the known "
        "things correlate best with the word's distances to the known words (Griffin et al., 2013)",
        "proxy": "a learner that picks the candidate nearest to the k known things that are "
        "nearest in the other domain (Griffin et al., 2013)",
        "foil": "a learner that picks the candidate farthest from the k known things that are "
        "farthest in the other domain (Griffin et al., 2013)",
        "ridge": "a learner that writes a word and an appearance each as a blend of the known "
        "ones, by ridge regression, and pairs those whose blends have the greatest cosine",
        "matching": "a learner of another protocol than the paper's: it also sees the words and "
        "appearances whose pairing it was not told, and seeks the assignment that fits best",
    },
}


def meaning(store: Store, kind: str, name: str) -> str:
    folders = ["word_vectors"] if kind == "measure" else ["histograms", "embeddings"]
    dataset = next((f"{own}/{name}" for own in folders if f"{own}/{name}" in store), "coals")
    facts = store.attributes(dataset) if dataset in store else {"settings": {}}
    facts |= facts["settings"]
    if name in _MEANINGS[kind]:
        sizes = store.open(dataset).sizes if dataset in store else {}
        return _MEANINGS[kind][name].format(**facts | {"contexts": sizes.get("context", 0)})
    vectors = "the cosine distance of " + (
        "word vectors, centred and scaled in each dimension,"
        if kind == "measure"
        else "photo vectors"
    )
    if not (model := facts.get("text_encoder") or facts.get("encoder")):
        return f"{vectors} from a supplied file"
    details = {
        "layer {}": name.partition("@")[2],
        "revision {:.8}": facts.get("revision"),
        "input “{}”": facts.get("template", "").replace("{}", "WORD"),
        "{} pixels": facts.get("input_size"),
        "pooling: {}": facts.get("pooling"),
        "{}": facts.get("precision"),
    }
    given = "; ".join(form.format(value) for form, value in details.items() if value)
    return f"{vectors} from {brief(model)}{given and f' ({given})'}"
