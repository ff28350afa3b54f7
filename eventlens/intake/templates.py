"""Messages as markers: which messages share a template, in a first file and in later ones.

A message's *shape* is its words, with a mask for each value that is known by its form. Shapes that
agree but for some words share a template if those words look like names: the more the text before
them announces a name, the fewer different ones are needed. Words that tell a state, such as "down"
or "failed", keep messages apart.

Templates are learned from a sample of the shapes. Every message is then matched against their
patterns, just as those of a later file are, so that one message always gets one template.
"""

import hashlib
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.raw_table import TextColumn, matches
from eventlens.intake.values.messages import CODE, MASK, WILDCARD, masked, words_of

BETWEEN_PARTS = " · "  # of a marker that is made of several columns

_LETTERS, _DIGEST = re.compile(r"[^\W\d_]+"), re.compile(r"\{[0-9a-f]{16}\}")
_SAMPLE, _ROUNDS = 3000, 4  # Each round learns from so many shapes that nothing matches yet.
_MOST_TEMPLATES = 2 / 3  # for each distinct text. With more, the texts are names after all.
_LONGEST_NAME = 3  # words
_EXAMPLES = 3

# How many different names make a place variable, by what announces it.
_SURE, _LIKELY, _POSSIBLE, _UNANNOUNCED, _MANY = 1, 2, 3, 6, 12
_NAMING = re.compile(
    r"(.*[_.]|r)?(user|host|account|computer|workstation)_?(name|id)?|login|logname|owner|benutzer"
)
_LEADING = re.compile(
    "for|from|by|on|at|to|as|of|in|into|with|via|named?|client|server|node|peer|service|process|"
    "job|task|queue|topic|table|database|index|file|directory|group|role|volume|pool|bucket|"
    "container|pod|namespace|tenant|project|customer|device|interface|package|module|domain|"
    "worker|instance|cluster|site|app|machine|von|für|auf|de|pour|sur|para"
)
# A value under such a key says what happened.
_TELLING = re.compile(
    r"(.*[_.])?(msg|message|event|action|op|operation|method|type|kind|level|severity|state|status|"
    "result|outcome|reason|cause|err|error|exception|warning|fatal|info)"
)
_BEFORE_A_VERB = re.compile(r"\w+(ed|ing)|unable|able|about|ready|need|attempt|error|request")
_PARTICIPLE = re.compile(r"\w{2,}[^e\W]ed|\w{3,}ing")  # A state, unless it is known as a name.
_STATE = re.compile(
    r"\w+(ful|fully|able|less|exception|error)|up|down|on|off|ok|open|"
    "close|start|stop|begin|end|done|fail|failure|success|error|warning|critical|fatal|normal|high|"
    "low|full|empty|busy|idle|ready|lost|found|sent|(in)?active|(in)?valid|illegal|(un)?known|"
    "(on|off)line|(in)?complete|timeout|reset|dead|alive|bad|good|(un)?healthy|allow|deny|accept|"
    "reject|drop|read|write|the|an?|is|are|was|were|be|has|have|not?|and|or|but|cannot|can|will|"
    r"to|of|in|for|from|by|at|with|as|this|that|all|new|old|too|[\W_]+"
)


class Template(NamedTuple):
    """A marker's name, and the shapes that get it.

    In the `pattern`, `<0>` stands for a masked value, and `<2>` for one or two words or values.
    """

    name: str
    pattern: str
    salt: str = ""  # If it has one, each word of the name and the pattern is a salted digest.


def group_messages(
    messages: TextColumn, known: Sequence[Template] = (), *, only_if_fewer: bool = False
) -> tuple[TextColumn, list[Template]] | None:
    """The name of each message's template, and the templates, with the `known` ones first.

    A message gets the first template that matches it. With `only_if_fewer`, the result is None
    unless there are clearly fewer templates than texts.
    """
    messages = messages.compact()
    if only_if_fewer and (stride := len(messages.categories) // _SAMPLE) > _ROUNDS:
        trial = TextColumn.from_texts(messages.texts[::stride])  # It spares most work on prose.
        if not group_messages(trial, only_if_fewer=True):
            return None
    texts = masked(messages)
    shapes = texts.rewrite(_or_mask(words_of(texts.texts)))
    samples = texts.texts.take(shapes.commonest(texts))  # One for each shape, with its punctuation.
    known = _readable(known, samples)
    patterns = [template.pattern for template in known]
    found = _first_matches(shapes.texts, patterns)
    if len(new := np.flatnonzero(found < 0)):
        learned, places = _learn(shapes.texts.take(new), samples.take(new))
        found[new] = np.where(places < 0, -1, places + len(patterns))
        patterns += learned
    alone = np.flatnonzero(found < 0)  # Only where the shapes are too many to learn from them all.
    if only_if_fewer and len(patterns) + len(alone) > _MOST_TEMPLATES * len(messages.categories):
        return None
    found[alone] = len(patterns) + np.arange(len(alone))
    patterns += pc.replace_substring(shapes.texts.take(alone), MASK, "<0>").to_pylist()

    templates = dict(enumerate(known))
    names = {_outline(template.pattern): template.name for template in known}
    commonest_first = np.argsort(-shapes.uses(), kind="stable")
    used, firsts = np.unique(found[commonest_first], return_index=True)
    shown = (each.take(commonest_first[firsts]).to_pylist() for each in (shapes.texts, samples))
    for place, shape, text in zip(used.tolist(), *shown, strict=True):
        if place not in templates:
            pattern = patterns[place]
            name = names.setdefault(_outline(pattern), _name(pattern, shape, text))
            templates[place] = Template(name, pattern)
    grouped = shapes.rewrite(pa.array([templates[it].name for it in found], pa.large_string()))
    if (codes := matches(messages.texts, CODE)).any():
        grouped = messages.where(messages.spread(codes, False), grouped)
    return grouped.compact(), list(templates.values())


def template_table(markers: pd.Series, messages: pd.Series) -> pd.DataFrame:
    """`template`, `events`, `texts` and three examples, for each marker, the commonest first."""
    names, texts = TextColumn.from_pandas(markers), TextColumn.from_pandas(messages)
    pairs = pd.DataFrame({"marker": names.codes, "text": texts.codes}).drop_duplicates()
    pairs = pairs[pairs["text"] >= 0]
    table = pd.DataFrame({"template": names.categories, "events": names.uses()})
    table["texts"] = np.bincount(pairs["marker"], minlength=len(table))
    turns = pairs.groupby("marker").cumcount()
    for turn in range(_EXAMPLES):
        chosen = pairs[turns == turn]
        table[f"example_{turn + 1}"] = pd.Series(texts.categories[chosen["text"]], chosen["marker"])
    table = table[table["events"] > 0]
    return table.sort_values(["events", "template"], ascending=[False, True], ignore_index=True)


def kept_templates(
    templates: Sequence[Template], markers: Iterable[str], left_out: Iterable[str]
) -> list[Template]:
    """What a run may hold: the templates of its `markers`, and those `left_out` in a hidden form.

    A later file needs both, or its messages might get other names, and not be left out.
    """
    kept, unwanted = (
        {part for name in names for part in name.split(BETWEEN_PARTS)}
        for names in (markers, left_out)
    )
    salt = secrets.token_hex(16)
    return [
        each if each.salt or each.name in kept else _hidden(each, salt)
        for each in templates
        if each.salt or each.name in kept or each.name in unwanted
    ]


def _hidden(template: Template, salt: str) -> Template:
    name, pattern = (_LETTERS.sub(lambda it: _digest(it[0], salt), text) for text in template[:2])
    return Template(name, pattern, salt)


def _readable(templates: Sequence[Template], texts: pa.Array) -> list[Template]:
    """With the words of the hidden ones restored, as far as `texts` has them."""
    salts = {template.salt for template in templates} - {""}
    words = set(_LETTERS.findall(" ".join(texts.to_pylist()))) if salts else set()
    plain = {_digest(word, salt): word for salt in salts for word in words}

    def restored(text: str) -> str:
        return _DIGEST.sub(lambda it: plain.get(it[0], it[0]), text)

    return [
        Template(restored(each.name), restored(each.pattern)) if each.salt else each
        for each in templates
    ]


def _digest(word: str, salt: str) -> str:
    return "{" + hashlib.sha256(f"{salt}{word}".encode()).hexdigest()[:16] + "}"


def _or_mask(shapes: pa.Array) -> pa.Array:
    """A message of nothing but punctuation must not become a blank."""
    return pc.if_else(pc.equal(shapes, ""), pa.scalar(MASK, shapes.type), shapes)


# Learning


class _Word(NamedTuple):
    """A word of a shape, or a variable place, whose `text` is `MASK`."""

    text: str
    before: str  # The punctuation and spaces around it.
    after: str
    width: int = 0  # The most words and values that a variable place was seen to hold.


_Shape = tuple[_Word, ...]


def _learn(shapes: pa.Array, texts: pa.Array) -> tuple[list[str], np.ndarray]:
    """Patterns for the shapes, and the place of each shape's pattern, or -1."""
    waiting = pc.sort_indices(shapes).to_numpy()  # So that the order of the rows does not matter.
    general: list[_Shape] = []
    names: set[str] = set()
    for _ in range(_ROUNDS):
        sample = waiting[:: (len(waiting) - 1) // _SAMPLE + 1]
        general += map(_parse, shapes.take(sample).to_pylist(), texts.take(sample).to_pylist())
        general = _generalise(general, names)
        patterns = sorted(map(_pattern, general), key=_breadth)
        found = _first_matches(shapes.take(waiting), patterns)
        if len(waiting) == len(shapes) and (found >= 0).all():
            return patterns, found[np.argsort(waiting)]
        unmatched = waiting[found < 0]
        is_prose = len(waiting) - len(unmatched) < 1.2 * len(sample) < len(waiting) / _ROUNDS
        if is_prose or not len(waiting := unmatched):
            break
    return patterns, _first_matches(shapes, patterns)


def _parse(shape: str, text: str) -> _Shape:
    """The words of `shape`, with the punctuation that they have in `text`."""
    words, gaps, end = shape.split(" "), [], 0
    for word in words:
        start = max(text.find(word, end), end)
        gaps.append(text[end:start])
        end = start + len(word)
    gaps.append(text[end:])
    return tuple(map(_Word, words, gaps, gaps[1:]))


def _generalise(shapes: list[_Shape], names: set[str]) -> list[_Shape]:
    """Merge shapes until no more can be. `names` gains the words that were found to be values."""
    steps: list[Callable[[list[_Shape]], Iterable[_Shape]]] = [
        lambda shapes: _merge_at_one_place(shapes, names, 1),
        lambda shapes: _merge_at_several_places(shapes, names),
        lambda shapes: _merge_at_one_place(shapes, names, _LONGEST_NAME),
        lambda shapes: _merge_stragglers(shapes, names),
    ]
    step = 0
    while step < len(steps):  # A bolder step is taken only when the others find nothing.
        words = sum(map(_count_words, shapes))
        shapes = _distinct(steps[step](shapes))
        step = step + 1 if sum(map(_count_words, shapes)) == words else 0
    return shapes


def _merge_at_one_place(shapes: list[_Shape], names: set[str], longest: int) -> Iterator[_Shape]:
    """Where shapes are the same but for one run of up to `longest` words."""
    outlines = {" ".join(word.text for word in shape) for shape in shapes}
    rivals: dict[str, list[tuple[int, slice]]] = defaultdict(list)
    for number, shape in enumerate(shapes):
        texts = [word.text for word in shape]
        for run in _runs(texts, longest):
            outline = " ".join([*texts[: run.start], MASK, *texts[run.stop :]])
            outline = outline.replace(f"{MASK} {MASK}", MASK).replace(f"{MASK} {MASK}", MASK)
            rivals[outline].append((number, run))
    variable: dict[int, slice] = {}
    contested = [
        (outline, places)
        for outline, places in rivals.items()
        if places[1:]
        or outline in outlines
        or _may_vary_alone(shapes[places[0][0]], places[0][1], names)
    ]
    for outline, places in sorted(contested, key=lambda each: -len(each[1])):
        runs = [(shapes[number], run) for number, run in places]
        has_values = outline in outlines and not all(_touches_value(*each) for each in runs)
        for index in _variable_runs(runs, names, has_values):
            variable.setdefault(*places[index])
    for number, shape in enumerate(shapes):
        yield _with_variable(shape, variable[number], names) if number in variable else shape


def _may_vary_alone(shape: _Shape, run: slice, names: set[str]) -> bool:
    """A quick test, since most places have no rival: is it a known name, or surely announced?"""
    word = shape[run.start]
    return run.stop - run.start == 1 and (
        word.text in names or "=" in word.before or shape[run.start - 1].text.lower() == "user"
    )


def _merge_stragglers(shapes: list[_Shape], names: set[str]) -> Iterator[_Shape]:
    """Leave out the shapes that have only names where another has places of proven names."""
    general = [shape for shape in shapes if any(word.width for word in shape)]
    patterns = [_pattern(shape, anticipating=False) for shape in general]
    root = _Node.of(patterns)
    for shape in shapes:
        texts = [word.text for word in shape]
        for place in root.matches(texts):
            fixed = _fixed_places(patterns[place].split(" "), texts)
            rest = [texts[it] for it in range(len(texts)) if it not in fixed and texts[it] != MASK]
            if rest and not any(_is_fixed(word, names) for word in rest):
                break
        else:
            yield shape


def _runs(texts: list[str], longest: int) -> Iterator[slice]:
    for start in range(len(texts)):
        for stop in range(start + 1, min(start + longest, len(texts)) + 1):
            if texts[stop - 1] == MASK:
                break
            yield slice(start, stop)


def _merge_at_several_places(shapes: list[_Shape], names: set[str]) -> Iterator[_Shape]:
    """Split shapes of one length by their commonest words, until only names tell them apart."""
    groups = _grouped(shapes, len)
    while groups:
        group = groups.pop()
        if len(group) < _POSSIBLE:
            yield from group
            continue
        counts = [Counter(word.text for word in column) for column in zip(*group, strict=True)]
        varying = [place for place, count in enumerate(counts) if len(count) > 1]
        fixed = sum(len(count) == 1 and MASK not in count for count in counts)
        if fixed >= max(2, len(varying) - 1) and all(
            _is_column_of_names(group, place, names) for place in varying
        ):
            for shape in group:
                for place in reversed(varying):
                    shape = _masking(shape, place, names)
                yield _joined(shape)
        else:
            groups += _split_by_commonest(group, {place: counts[place] for place in varying})


def _split_by_commonest(group: list[_Shape], counts: dict[int, Counter[str]]) -> list[list[_Shape]]:
    def commonest_word(shape: _Shape) -> tuple[int, str]:
        place = max(counts, key=lambda place: counts[place][shape[place].text])
        return place, shape[place].text

    return _grouped(group, commonest_word)


def _grouped(shapes: Iterable[_Shape], key: Callable[[_Shape], object]) -> list[list[_Shape]]:
    groups = defaultdict(list)
    for shape in shapes:
        groups[key(shape)].append(shape)
    return list(groups.values())


def _is_column_of_names(group: list[_Shape], place: int, names: set[str]) -> bool:
    """Other places differ too, so a place that nothing announces needs more names than usual."""
    by_word = {shape[place].text: shape for shape in group}
    has_values = by_word.pop(MASK, None) is not None
    runs = [(shape, slice(place, place + 1)) for shape in by_word.values()]
    return len(_variable_runs(runs, names, has_values, unannounced=_MANY)) == len(runs)


def _variable_runs(
    runs: list[tuple[_Shape, slice]],
    names: set[str],
    has_values: bool,
    unannounced: int = _UNANNOUNCED,
) -> list[int]:
    """Which of these runs of words, all at one place, are values. Masked ones may stand there."""
    shape, run = runs[0]
    announced = _announcement(shape, run)
    if len(runs) == 1 and not announced:
        return []
    if _count_words(shape) - (run.stop - run.start) < (1 if announced else 2):
        return []
    weights = [
        0 if _leads_to_value(shape, run) else _likeness_to_name(shape[run], names, announced)
        for shape, run in runs
    ]
    if sum(weights) + 2 * has_values < (announced or unannounced):
        return []
    are_mostly_names = weights.count(0) < len(weights) / 3

    def is_name_too(words: _Shape) -> bool:
        """Among names, so is "billing". Among many, so is any word."""
        if not are_mostly_names or len(words) > 1:
            return False
        return sum(weights) >= _MANY or bool(_PARTICIPLE.fullmatch(words[0].text.lower()))

    return [
        index
        for index, (shape, run) in enumerate(runs)
        if weights[index] or is_name_too(shape[run])
    ]


def _announcement(shape: _Shape, run: slice) -> int | None:
    """How many names make this place variable, if the text before it announces one."""
    gap, after = shape[run.start].before.strip(), shape[run.stop - 1].after
    earlier, key = ["", "", *(word.text.lower() for word in shape[: run.start])][-2:]
    if key == "name" and _NAMING.fullmatch(earlier):
        key = earlier
    if _TELLING.fullmatch(key):
        return None
    is_assigned = shape[run.start].before.rstrip("'\"") in ("=", " = ")
    if after.startswith("="):
        return None
    if _NAMING.fullmatch(key) and gap in ("", "=", ":", "'", '"', "='", '="', "["):
        is_sure = is_assigned or (earlier in ("for", "invalid") and key == "user")
        return _SURE if is_sure else _LIKELY
    is_quoted = gap.endswith(("'", '"')) and after.startswith(gap[-1])
    if is_quoted or (is_assigned and gap == "="):
        return _LIKELY
    if key == "to" and _BEFORE_A_VERB.fullmatch(earlier) and run.stop < len(shape):
        return None
    is_apart = run.stop == len(shape) or after != " "
    if (not gap and _LEADING.fullmatch(key)) or (gap.endswith((":", "(", "[")) and is_apart):
        return _POSSIBLE
    return None


def _likeness_to_name(words: _Shape, names: set[str], announced: int | None) -> float:
    """How much these words count towards the names that a variable place needs."""
    texts, is_named = [word.text for word in words], announced in (_SURE, _LIKELY)
    if announced == _SURE and len(words) == 1:
        return 1
    if any(_is_fixed(word, names) for word in texts):
        return 0
    if names.issuperset(texts):
        return 3 if len(words) == 1 else 1
    if len(words) > 1:
        is_list = all("," in word.after for word in words[:-1])
        is_quoted = words[-1].after.startswith(("'", '"'))
        return 1 if is_list or is_quoted or all(map(str.istitle, texts)) else 0.25
    is_label = texts[0].isupper() or words[0].after.startswith((":", "=", "("))
    return 0.4 if is_label and not is_named else 1


def _is_fixed(word: str, names: set[str]) -> bool:
    """Whether it tells a state, belongs to the grammar, or announces what follows it."""
    text = word.lower()
    if _STATE.fullmatch(text) or _NAMING.fullmatch(text):
        return True
    return word not in names and bool(_PARTICIPLE.fullmatch(text))


def _touches_value(shape: _Shape, run: slice) -> bool:
    """As "user" does in "from user 7", which is no form of "from 7". A list's entries do not."""
    before = run.start > 0 and shape[run.start - 1].text == MASK
    after = run.stop < len(shape) and shape[run.stop].text == MASK
    return (before and "," not in shape[run.start].before) or (
        after and "," not in shape[run.stop - 1].after
    )


def _leads_to_value(shape: _Shape, run: slice) -> bool:
    """As "node" does in "lost node 7", even in a log where a user has that name."""
    return _touches_value(shape, run) and bool(_LEADING.fullmatch(shape[run.stop - 1].text.lower()))


def _with_variable(shape: _Shape, run: slice, names: set[str]) -> _Shape:
    for place in range(run.start, run.stop):
        shape = _masking(shape, place, names)
    return _joined(shape)


def _masking(shape: _Shape, place: int, names: set[str]) -> _Shape:
    if (word := shape[place]).text == MASK:
        return shape
    names.add(word.text)
    return (*shape[:place], word._replace(text=MASK, width=1), *shape[place + 1 :])


def _joined(shape: _Shape) -> _Shape:
    """With one variable place for each run of them."""
    words = list(shape[:1])
    for word in shape[1:]:
        if word.text == words[-1].text == MASK:
            width = max(words[-1].width, 1) + max(word.width, 1)
            words[-1] = words[-1]._replace(after=word.after, width=width)
        else:
            words.append(word)
    return tuple(words)


def _distinct(shapes: Iterable[_Shape]) -> list[_Shape]:
    """One of each, whose variable places are as wide as in any."""
    groups = _grouped(shapes, lambda shape: tuple(word.text for word in shape))
    return [
        tuple(max(column, key=lambda word: word.width) for column in zip(*group, strict=True))
        if group[1:]
        else group[0]
        for group in groups
    ]


def _count_words(shape: _Shape) -> int:
    return sum(word.text != MASK for word in shape)


def _pattern(shape: _Shape, *, anticipating: bool = True) -> str:
    """`anticipating` lets a later file have "bob" for "user7", where a name is announced."""
    parts = [word.text for word in shape]
    for place, word in enumerate(shape):
        if word.text == MASK:
            takes_name = anticipating and _announcement(shape, slice(place, place + 1)) is not None
            parts[place] = f"<{max(word.width, int(takes_name))}>"
    return " ".join(parts)


# Matching

_VARIABLE = re.compile(r"<(\d+)>")


def _outline(pattern: str) -> str:
    return _VARIABLE.sub(MASK, pattern)


def _breadth(pattern: str) -> tuple[int, int, str]:
    """Patterns with more fixed words come first, and then those with narrower places."""
    widths = [int(width) for width in _VARIABLE.findall(pattern)]
    return len(widths) - pattern.count(" "), sum(widths), pattern


@dataclass(slots=True)
class _Node:
    """The patterns that begin alike, by what comes next in them."""

    words: dict[str, "_Node"] = field(default_factory=dict)
    widths: dict[int, "_Node"] = field(default_factory=dict)
    pattern: int = -1  # The place of the one that ends here.

    @classmethod
    def of(cls, patterns: Sequence[str]) -> "_Node":
        root = cls()
        for place, pattern in enumerate(patterns):
            node = root
            for word in pattern.split(" "):
                if word.startswith("<"):
                    node = node.widths.setdefault(int(word[1:-1]), cls())
                else:
                    node = node.words.setdefault(word, cls())
            if node.pattern < 0:
                node.pattern = place
        return root

    def matches(self, words: list[str]) -> list[int]:
        """The places of the patterns that the shape with these words fits."""
        found, waiting, seen = [], [(self, 0)], set()
        while waiting:
            node, place = waiting.pop()
            if place == len(words):
                found += [node.pattern] if node.pattern >= 0 else []
                continue
            if following := node.words.get(words[place]):
                waiting.append((following, place + 1))
            for width, following in node.widths.items():
                most = width or int(words[place] == MASK)
                for stop in range(place + 1, min(place + most, len(words)) + 1):
                    if (id(following), stop) not in seen:
                        seen.add((id(following), stop))
                        waiting.append((following, stop))
        return found


def _first_matches(shapes: pa.Array, patterns: Sequence[str]) -> np.ndarray:
    """For each shape, the place of the first pattern that it fits, or -1."""
    if not patterns:
        return np.full(len(shapes), -1)
    root = _Node.of(patterns)
    # Words that no pattern has are all alike to it, which leaves few shapes to try.
    vocabulary = pa.array({MASK, *" ".join(patterns).split(" ")}, shapes.type)
    split = pc.split_pattern(shapes, " ")
    words = split.flatten()
    words = pc.if_else(pc.is_in(words, vocabulary), words, pa.scalar("?", shapes.type))
    alike = pc.binary_join(
        type(split).from_arrays(split.offsets, words), pa.scalar(" ", shapes.type)
    )
    alike = alike.dictionary_encode()
    tried = alike.dictionary.to_pylist()
    found = [min(root.matches(shape.split(" ")), default=-1) for shape in tried]
    return np.array(found, int)[alike.indices.to_numpy()]


def _name(pattern: str, shape: str, text: str) -> str:
    """The masked `text`, which has this shape, with a wildcard for each variable place."""
    if _outline(pattern) != shape:
        words, fixed = _parse(shape, text), _fixed_places(pattern.split(" "), shape.split(" "))
        kept = _joined(
            tuple(
                word if place in fixed else word._replace(text=MASK)
                for place, word in enumerate(words)
            )
        )
        text = kept[0].before + "".join(word.text + word.after for word in kept)
    return text.replace(MASK, WILDCARD).replace("·", "-").strip()


def _fixed_places(pattern: list[str], words: list[str]) -> set[int]:
    """Where the pattern's own words stand among `words`, which fit it."""
    ways: dict[int, set[int]] = {0: set()}  # How many words are used up -> one way to do so.
    for part in pattern:
        if part.startswith("<"):
            steps = range(1, max(int(part[1:-1]), 1) + 1)
            ways = {used + step: way for used, way in ways.items() for step in steps}
        else:
            ways = {
                used + 1: way | {used} for used, way in ways.items() if words[used:][:1] == [part]
            }
    return ways[len(words)]
