"""Reads the `tiles:` of a matrix file."""

from dataclasses import dataclass, field

from codegen.diagnostics import InputError
from codegen.matrix.document import List, Text, Value
from codegen.matrix.limits import MAX_SWEEP_MEMBERS
from codegen.matrix.names import Role, as_name
from codegen.matrix.spec import Dropped, Pair, Tile
from codegen.matrix.tile_shapes import MAX_TILE_NUMBER, SHAPE_KEYS, TileFamily, expand
from codegen.matrix.values import as_flag, as_integer, as_table, as_word, read_each, read_fields
from codegen.mistakes import Mistakes, quoted

OPTIONAL_KEYS = ("order", "streaming")
ORDERS = ("n_fastest", "m_fastest")


@dataclass
class NamedTiles:
    """The valid members of each name. A name with a mistake has none."""

    members: dict[str, list[Tile]] = field(default_factory=dict)
    dropped: list[Dropped] = field(default_factory=list)


def read_tiles(value: Value, mistakes: Mistakes) -> NamedTiles:
    table = as_table(value, "tiles by name, as in {wide: {block_warps: [4, 1], ...}}")
    named = NamedTiles({name: [] for name in table.pairs})
    families = []
    for key, body in table.pairs.values():
        with mistakes.gathering():
            if family := _read_family(key, body, mistakes):
                families.append(family)

    if (total := sum(family.size for family in families)) > MAX_SWEEP_MEMBERS:
        mistakes.add(
            max(families, key=lambda family: family.size).where,
            f"the sweeps have {total:,} members and the limit is {MAX_SWEEP_MEMBERS:,}; "
            "give fewer alternatives",
        )
        return named
    for family in sorted(families, key=lambda family: family.name):
        with mistakes.gathering():
            named.members[family.name], dropped = expand(family)
            named.dropped += dropped
        for tile in named.members[family.name] if family.is_sweep else []:
            if tile.label in table.pairs:
                problem = f"'{tile.label}' is the label of a member of the sweep '{tile.name}'"
                mistakes.add(table.pairs[tile.label][0].where, f"{problem}; choose another name")
    return named


def _read_family(key: Text, body: Value, mistakes: Mistakes) -> TileFamily | None:
    before, owner = mistakes.count, f"tile {quoted(key.text)}"
    with mistakes.gathering():
        as_name(key, Role.TILE)
    table = as_table(body, f"the {', '.join(SHAPE_KEYS)} of {owner}")
    fields = read_fields(table, owner, SHAPE_KEYS, OPTIONAL_KEYS, mistakes)
    swept = {name for name, value in fields.items() if _lists_alternatives(name, value)}

    pairs = {}
    for name in fields.keys() & SHAPE_KEYS:
        value = fields[name] if name in swept else List(fields[name].where, [fields[name]])
        pairs[name] = list(dict.fromkeys(read_each(value, _as_pair, mistakes)))
    manners = {
        name: list(dict.fromkeys(read_each(fields[name], read, mistakes)))
        for name, read in (("order", _is_m_fastest), ("streaming", as_flag))
        if name in fields
    }
    if mistakes.count > before:
        return None
    return TileFamily(
        name=key.text,
        pairs=pairs,
        m_fastest=manners.get("order", [False]),
        streaming=manners.get("streaming", [False]),
        is_sweep=bool(swept),
        where=key.where,
        places={name: fields[name].where for name in SHAPE_KEYS},
    )


def _lists_alternatives(key: str, value: Value) -> bool:
    if not isinstance(value, List):
        return False
    return key in OPTIONAL_KEYS or any(isinstance(item, List) for item in value.items)


def _as_pair(value: Value) -> Pair:
    if not isinstance(value, List):
        return (1, as_integer(value, 1, MAX_TILE_NUMBER))
    if len(value.items) != 2:
        raise InputError.at(
            value.where,
            f"expected [M, N], found a list of {len(value.items)}; "
            "write alternatives as a list of pairs, as in [[1, 256], [1, 512]]",
        )
    m, n = (as_integer(item, 1, MAX_TILE_NUMBER) for item in value.items)
    return (m, n)


def _is_m_fastest(value: Value) -> bool:
    return as_word(value, "order", ORDERS) == "m_fastest"
