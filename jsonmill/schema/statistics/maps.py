"""Telling the keys that are data, as in ``{"u1": 3, "u7": 4}``, from the keys that are fields."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from jsonmill.columns.values import ARRAY, NULL, OBJECT

#: With more keys than this, an object is judged during inference, to keep memory bounded.
MANY_KEYS = 64
_MAX_RARE_KEYS = 4096
_MAX_FIELDS = 10_000
_NUMBERING = re.compile(r"(?=[a-fA-F-]*[0-9])[0-9a-fA-F-]{8,}|[0-9]+")


class Key(NamedTuple):
    """How often a key occurs, the main kind of its values, and the keys inside those if known."""

    seen: int
    kind: str
    inner: Collection[str] = ()


def data_keys(keys: Mapping[str, Key], objects: int, map_kinds: Collection[str] = ()) -> set[str]:
    """The keys to fold into a map, among those seen in a number of objects.

    Keys that most objects hold stay fields, unless they are numbered like keys that come and go.
    `map_kinds` are the kinds of value in the map, if there is one already.

    An object with fewer than 5 keys in all is never a map. A key is rare if at most a tenth of the
    objects hold it. Once there is a map, rare keys that hold the same kind join it. Folded are:

    - Keys that differ only in a number or a hash: 5 or more that hold objects or arrays, on average
      in under 75% of the objects; 10 or more that hold scalars, in under 20%; or 64 or more, in
      several objects, of which none comes twice.
    - Rare keys: 64 or more, if 90% hold one kind or were seen once; 8 or more, if 90% hold objects
      that share a key; or more than 4,096.
    - Keys in under half of the objects, if there are more than 10,000 keys in all.
    """
    if len(keys) < 5 and not map_kinds:
        return set()
    rare = {name: key for name, key in keys.items() if key.seen * 10 <= objects}
    families = _families(keys)
    folded = {name for family in families if _comes_and_goes(family, objects) for name in family}
    if _are_data(rare):
        folded |= rare.keys()
    if len(keys) > _MAX_FIELDS:
        folded |= {name for name, key in keys.items() if key.seen < max(2, objects / 2)}
    # Once there is a map, the stragglers that look like its entries belong to it.
    kinds = {keys[name].kind for name in folded}.union(map_kinds)
    numbered = (name for family in families for name in family if keys[name].seen < objects / 2)
    return folded | {name for name in (*rare, *numbered) if keys[name].kind in kinds}


def borderline(keys: Mapping[str, Key], objects: int) -> set[str]:
    """The keys that may yet prove to be fields, if there are few enough to wait and see."""
    common = {name: key for name, key in keys.items() if key.seen > max(1, objects / 40)}
    found = common.keys() - {name for family in _families(common) for name in family}
    return found if len(found) <= MANY_KEYS else set()


def _families(keys: Mapping[str, Key]) -> list[dict[str, Key]]:
    """Keys that differ only in a number or a hash."""
    families: dict[str, dict[str, Key]] = defaultdict(dict)
    for name, key in keys.items():
        pattern, numbers = _NUMBERING.subn("0", name[:200])
        if numbers:
            families[pattern][name] = key
    return list(families.values())


def _comes_and_goes(family: Mapping[str, Key], objects: int) -> bool:
    fill = sum(key.seen for key in family.values()) / (len(family) * objects)
    if len(family) >= MANY_KEYS and objects > 1 and all(key.seen == 1 for key in family.values()):
        return True
    if all(key.kind in (ARRAY, OBJECT, NULL) for key in family.values()):
        return len(family) >= 5 and fill < 0.75
    # Numbered scalars are often the columns of a table, so they need stronger evidence.
    return len(family) >= 10 and fill < 0.2


def _are_data(rare: Mapping[str, Key]) -> bool:
    if len(rare) > _MAX_RARE_KEYS:
        return True
    if len(rare) >= MANY_KEYS:
        # An array of values is as good as a lone one.
        kinds = Counter(key.kind for key in rare.values())
        one_kind = kinds.pop(ARRAY, 0) + max(kinds.values(), default=0)
        seen_once = sum(key.seen == 1 for key in rare.values())
        if max(one_kind, seen_once) >= 0.9 * len(rare):
            return True
    inner = Counter(name for key in rare.values() for name in key.inner)
    return len(rare) >= 8 and max(inner.values(), default=0) >= 0.9 * len(rare)
