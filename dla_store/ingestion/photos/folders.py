"""Works out which word each folder of photos stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import xarray as xr

from dla_store.errors import InputError, some
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import is_clutter
from dla_store.ingestion.photos.decode import SUFFIXES
from dla_store.ingestion.tables.word_list import near_spellings, words_of
from dla_store.ingestion.wordnet.database import SYNSET_ID, synset_words
from dla_store.labels import identity, label
from dla_store.settings import Ingest

# The names of folders that divide a data set, as `identity` spells them. They are words only where
# the folders below them cannot be.
_DIVISION = re.compile(
    r"""(\w+\ )?(train(ing|val)?|val(id(ation)?)?|test(ing)?|dev|eval(uation)?|holdout)
        \ ?(\d+|set|data|images|split)?                                   # train, val2017, seg_test
    | (\w+\ )?(set|part|batch|fold|split|shard|chunk|vol|session)\ ?\d+   # part 1
    | (\w+\ )*\w | [\d ]+ | \#                                            # a, images_A-C, 0-9
    """,
    re.VERBOSE,
)
_CONTAINERS = {"images", "imgs", "jpegimages"}  # folders that add nothing to a path
# Pictures that were made from the photos, and are not photos themselves.
_DERIVED = {"annotations", "masks", "segmentations", "thumbnails", "thumbs"}
_SERIAL = re.compile(r"^(n\d{8}|\d+)[.) -]+(?=[^\W\d])")  # 001.crab, n02085620-Chihuahua
_SENSE = re.compile(r"(\D{2,}?) ?([1-9])")  # bat1
_MOST_SENSES = 5


@dataclass
class PhotoFiles:
    """Files in the order that they are tried, by folder or word, and what was done with others."""

    files: dict[str, list[File]] = field(default_factory=dict)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    noted: list[tuple[str, str]] = field(default_factory=list)
    # Where the keys are folders, each one's path without the divisions: val/crab gives crab.
    undivided: dict[str, str] = field(default_factory=dict)


def is_photo(file: File) -> bool:
    return file.name.lower().endswith(SUFFIXES) and not is_clutter(file.name)


def by_folder(files: Sequence[File], listed: xr.Dataset | None) -> PhotoFiles:
    """The photos under the path of the folder that stands for their word."""
    found, photos = PhotoFiles(defaultdict(list)), []
    for file in files:
        if is_photo(file):
            photos.append((file, file.name.rpartition("/")[0]))
        elif not is_clutter(file.name):
            found.left_out.append((file.name, "not a photo"))
    inside = {path for _, path in photos}
    known = {name.rpartition("/")[2] for name in _listed_folders(listed, inside)}
    ignored = {"", *(_CONTAINERS - known)}
    paths = {
        own: [part for part in own.split("/") if part.lower() not in ignored] for own in inside
    }
    level, divisions = _word_level([list(map(identity, own)) for own in paths.values()], known)
    derived = {own for own, parts in paths.items() if _is_derived(parts, level, known)}
    derived = derived if len(derived) < len(paths) else set()  # they may be all that was given
    nested = defaultdict(set)
    for file, path in photos:
        if len(parts := paths[path]) <= level:
            found.left_out.append((file.name, "in no word's folder"))
            continue
        if path in derived:
            found.left_out.append((file.name, "a mask or thumbnail, by its folder's name"))
            continue
        folder = "/".join(parts[: level + 1])
        found.files[folder].append(file)
        nested[folder].update(parts[level + 1 : level + 2])
    for folder in found.files:
        kept = (part for at, part in enumerate(folder.split("/")) if at not in divisions)
        found.undivided[folder] = "/".join(kept)
    found.noted += [
        (folder, f"its subfolders were read as photos of one word: {some(sorted(inner), 3)}")
        for folder, inner in nested.items()
        if len(inner) > 1
    ]
    found.noted += [
        (name, "a split or index, whose subfolders were read as words")
        for name in sorted({folder.split("/")[at] for folder in found.files for at in divisions})
    ]
    return found


def _is_derived(parts: list[str], level: int, known: Collection[str]) -> bool:
    """Whether a path leads to masks or thumbnails. A word's own folder may have such a name."""
    names = list(map(identity, parts))
    if len(names) == level + 1:
        del names[level]
    return any(name in _DERIVED and name not in known for name in names)


def _word_level(paths: list[list[str]], known: Collection[str]) -> tuple[int, list[int]]:
    """The depth of the words' own folders, and the depths above it that divide the data set."""
    depth = max(map(len, paths), default=0)
    levels = [{parts[at] for parts in paths if len(parts) > at} for at in range(depth)]
    divisions = [at for at in range(depth) if _divides(paths, levels, at)]
    matches = [
        sum(n in known or _SERIAL.sub("", n) in known or bool(SYNSET_ID.match(n)) for n in names)
        for names in levels
    ]
    if any(matches):
        level = max(range(depth), key=lambda at: (matches[at], at not in divisions))
    else:
        possible = (at for at in range(depth) if len(levels[at]) > 1 and at not in divisions)
        level = next(possible, max(depth - 1, 0))
    return level, [at for at in divisions if at < level]


def _divides(paths: list[list[str]], levels: list[set[str]], at: int) -> bool:
    """Whether the folders at one depth are splits or an index, with the words below them."""
    words = [{name for name in names if not _DIVISION.fullmatch(name)} for names in levels[at:]]
    if len(levels[at]) < 2 or not any(len(names) > 1 for names in words[1:]):
        return False
    if 2 * len(words[0]) <= len(levels[at]):
        return True
    # Whatever their names, a few folders that each hold the same many are splits.
    pairs = {(parts[at], parts[at + 1]) for parts in paths if len(parts) > at + 1}
    repeats = Counter(inner for _, inner in pairs if inner in words[1])
    return sum(n > 1 for n in repeats.values()) > max(len(levels[at]), 3, 0.8 * len(repeats))


def _column(listed: xr.Dataset | None, name: str) -> dict[str, str]:
    """The filled cells of one of the word list's columns, by word."""
    if listed is None or name not in listed:
        return {}
    cells = zip(words_of(listed), listed[name].values.tolist(), strict=True)
    return {word: cell for word, cell in cells if cell}


def _listed_folders(listed: xr.Dataset | None, paths: Iterable[str]) -> dict[str, str]:
    """The listed word that each folder's name, or the end of its path, would stand for."""
    present = {ending for path in paths for ending in _endings(path)}
    names = {synset.lower(): word for word, synset in _column(listed, "synset").items()}
    cells = _column(listed, "folder")
    for word in _column(listed, "word"):
        given = [_endings(folder) for folder in cells[word].split("|")] if word in cells else []
        keys = [next(filter(present.__contains__, endings), endings[-1]) for endings in given]
        for name in keys or [identity(word)]:
            if names.setdefault(name, word) != word:
                raise InputError(
                    f"The word list gives one folder, {name}, to {names[name]} and {word}."
                )
    return names


def _endings(path: str) -> list[str]:
    """The path, and then what is left of it as each leading folder is taken off."""
    parts = list(map(identity, path.replace("\\", "/").strip("/ ").split("/")))
    return ["/".join(parts[at:]) for at in range(len(parts))]


def by_word(folders: PhotoFiles, listed: xr.Dataset | None, settings: Ingest) -> PhotoFiles:
    """The folders' photos under their words' labels."""
    found = PhotoFiles({}, list(folders.left_out), list(folders.noted))
    known = _listed_folders(listed, folders.files)
    names = _names(folders, known)
    unlisted = [name for name in names.values() if identity(name) not in known]
    synsets = [name for name in unlisted if SYNSET_ID.fullmatch(name)]
    aliases = _senses(sorted(set(unlisted)), known)
    if synsets and (listed is None or "synset" not in listed):
        aliases |= synset_words(synsets, settings.wordnet)
    joined = {word for word, cell in _column(listed, "folder").items() if "|" in cell}
    # Each word's files by sense. Folders that differ only in their split are of one sense.
    senses: dict[str, dict[str, list[File]]] = defaultdict(lambda: defaultdict(list))
    spellings = dict(known)
    for folder, name in names.items():
        key = identity(word := aliases.get(name, name))
        # Beside ImageNet's classes lie other folders, which are no words.
        if listed is None and key and (name in synsets or 2 * len(synsets) <= len(names)):
            spellings.setdefault(key, word)
        if key in spellings:
            sense = "" if spellings[key] in joined else folders.undivided.get(folder, folder)
            senses[spellings[key]][sense] += folders.files[folder]
        else:
            hint = f"for {word}" if name in aliases else near_spellings(name, known.values())
            reason = f"a folder without a listed word: {hint}".removesuffix(": ")
            found.left_out.append((folder, reason))
    for word in sorted(set(known.values()) - set(senses)):
        near = near_spellings(word, unlisted)
        found.left_out.append((word, f"a word without photos: {near}".removesuffix(": ")))
    _settle_homonyms(senses, settings, found)
    found.files = {
        word: [file for files in senses[word].values() for file in files] for word in sorted(senses)
    }
    return found


def _names(folders: PhotoFiles, known: Collection[str]) -> dict[str, str]:
    """Each folder's name: as the word list knows it, or else without its serial number."""
    if not folders.undivided:
        return {word: label(word) for word in folders.files}
    names = {folder: label(folder.rpartition("/")[2]) for folder in folders.files}
    # A lone `8 ball` keeps its number.
    are_numbered = 2 * sum(bool(_SERIAL.match(name)) for name in names.values()) > len(names)
    for folder, name in names.items():
        bare = _SERIAL.sub("", name)
        options = [*_endings(folder), name[:9] if SYNSET_ID.match(name) else name, identity(bare)]
        usual = bare if are_numbered and not known else name
        names[folder] = next((option for option in options if option in known), usual)
    return names


def _senses(names: list[str], known: Mapping[str, str]) -> dict[str, str]:
    """The word behind `bat1` and `bat2`. Longer series, such as `class1` to `class9`, are words."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if numbered := _SENSE.fullmatch(name):
            series[numbered[1]][int(numbered[2])] = name
    senses: dict[str, str] = {}
    for stem, members in series.items():
        is_word = stem in names or identity(stem) in known
        count = len(members) + is_word
        # Senses may have gaps, as baton1 and baton4 in a part of THINGS, but mp3 and mp4 are words.
        may_have_gaps = len(members) > 1 and (is_word or 1 in members)
        highest = _MOST_SENSES if may_have_gaps else count
        is_short = 1 < count <= _MOST_SENSES and max(members) <= highest
        if is_short and (known or count < len(names)):
            senses |= dict.fromkeys(members.values(), stem)
    return senses


def _settle_homonyms(
    senses: dict[str, dict[str, list[File]]], settings: Ingest, found: PhotoFiles
) -> None:
    shared = {word: list(folders) for word, folders in senses.items() if len(folders) > 1}
    if shared and settings.homonyms is None:
        cases = [f"{word} ({', '.join(folders)})" for word, folders in shared.items()]
        raise InputError(
            f"Several folders stand for one word: {some(cases)}. Choose --homonyms drop, first or "
            "merge, or pick each word's folder in the word list's `folder` column."
        )
    for word, folders in shared.items():
        if settings.homonyms == "merge":
            found.noted.append((word, f"its folders were merged: {', '.join(folders)}"))
            continue
        for folder in folders[1:] if settings.homonyms == "first" else folders:
            found.left_out.append((folder, f"one of several folders for a word: {word}"))
            del senses[word][folder]
        if not senses[word]:
            del senses[word]
