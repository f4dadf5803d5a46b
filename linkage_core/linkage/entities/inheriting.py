"""Which of the new groups of records keeps each entity's serial number."""

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints, count_codes


def inherit(group: Ints, records: Ints, was: Ints, former: Ints, issued: int) -> Ints:
    """For each record, its serial number now. New ones are counted on from `issued`.

    `group` names each record's group by its lowest record number. `was` holds its serial number so
    far, and `former` the one that it lost in a merge, or -1.
    """
    serial_of = np.full(int(group.max()) + 1, -1, np.int32)
    known = np.flatnonzero(was >= 0)
    is_contested = _is_contested(group[known], was[known], issued)
    plain, contested = known[~is_contested], known[is_contested]
    serial_of[group[plain]] = was[plain]
    _award(serial_of, group[contested], was[contested], records[contested], former[contested] < 0)

    # Records that part again from those with which they merged take their old number back.
    is_in_use = np.append(count_codes(serial_of, issued) > 0, True)
    back = contested[(serial_of[group[contested]] < 0) & ~is_in_use[former[contested]]]
    _award(serial_of, group[back], former[back], records[back], np.ones(len(back), bool))

    serials = serial_of[group]
    new = np.flatnonzero(serials < 0)
    serials[new] = issued + pd.factorize(group[new])[0]
    return serials


def _is_contested(group: Ints, was: Ints, issued: int) -> Bools:
    """For each record, whether its group has several numbers, or its number several groups."""
    found = np.zeros(len(group), bool)
    size = max(int(group.max(initial=0)) + 1, issued)
    for owner, owned in ((group, was), (was, group)):
        example, has_several = np.empty(size, np.int32), np.zeros(size, bool)
        example[owner] = owned
        has_several[owner[example[owner] != owned]] = True
        found |= has_several[owner]
    return found


def _award(serial_of: Ints, group: Ints, serial: Ints, records: Ints, is_original: Bools) -> None:
    """A number goes to the group that has most of its records, and a group takes one number.

    Ties go to the records that had it before any merge, the older number, and the earliest record.
    """
    if not len(group):
        return
    table = pd.DataFrame(
        {"group": group, "serial": serial, "record": records, "is_original": is_original}
    )
    claims = table.groupby(["group", "serial"], as_index=False).agg(
        records=("record", "size"), originals=("is_original", "sum"), first=("record", "min")
    )
    claims = claims.sort_values(
        ["records", "originals", "serial", "first"], ascending=[False, False, True, True]
    )
    taken = set()
    for claimant, claimed in claims[["group", "serial"]].to_numpy().tolist():
        if serial_of[claimant] < 0 and claimed not in taken:
            serial_of[claimant] = claimed
            taken.add(claimed)
