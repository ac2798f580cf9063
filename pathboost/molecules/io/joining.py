"""Joining structure records to table rows by id."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.io.records import Record
from pathboost.molecules.io.sources import COMPRESSED_SUFFIXES
from pathboost.molecules.tables.column_detection import score_id_title
from pathboost.molecules.tables.number_parsing import cell_to_text, is_blank

_PUNCTUATION_TO_ASCII = str.maketrans("‐–—−’", "----'")
_FILE_EXTENSION = re.compile(
    r"\.(xyz|extxyz|mol2?|sdf?|cif|gml|graphml|smi|log|out)"
    rf"({'|'.join(map(re.escape, COMPRESSED_SUFFIXES))})?$",
    re.I,
)

type TableId = tuple[int, str]  # the position of a table in `indexes`, and an id in that table


def _normalize_id(text: str) -> str:
    """Remove differences in case, directory, file extension, leading zeros and Unicode punctuation."""
    if _FILE_EXTENSION.search(text):
        text = re.split(r"[\\/]", _FILE_EXTENSION.sub("", text))[-1]
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION_TO_ASCII)
    text = text.casefold()
    digits = text.removesuffix(".0")
    return (digits.lstrip("0") or "0") if digits.isdigit() else text


def _list_candidate_ids(structure: Record, column: str) -> list[str]:
    """List the ids under which `structure` may appear in a table's `column`, most reliable first."""
    return list(filter(None, (structure.get_text(column), structure.stem, structure.name, structure.title)))


def _get_directory_name(structure: Record, level: int) -> str:
    """Return the parent directory at index `level` (-1 is the innermost) of a one-structure file, or ""."""
    directories = structure.file.split("/")[:-1] if structure.stem else []
    return directories[level] if -len(directories) <= level < len(directories) else ""


class TableIndex:
    """The `rows` of one table, indexed by the id in `column`.

    A structure whose own names match no id is looked up by its parent directory at `directory_level`.
    """

    def __init__(self, rows: list[Record], column: str, directory_level: int = -1) -> None:
        self.rows = rows
        self.column = column
        self.directory_level = directory_level
        self.rows_by_id: dict[str, list[Record]] = defaultdict(list)
        self._ids_by_normalized_id: dict[str, set[str]] = defaultdict(set)
        for row in rows:
            if row_id := row.get_text(column):
                self.rows_by_id[row_id].append(row)
                self._ids_by_normalized_id[_normalize_id(row_id)].add(row_id)

    def find_id(self, structure: Record) -> str | None:
        """Return the id that matches `structure` exactly, else a unique normalized match, else None."""
        return self._match_candidates(_list_candidate_ids(structure, self.column)) or self._match_candidates(
            [_get_directory_name(structure, self.directory_level)]
        )

    def _match_candidates(self, candidates: list[str]) -> str | None:
        for candidate in candidates:
            if candidate in self.rows_by_id:
                return candidate
        for candidate in candidates:
            if len(ids := self._ids_by_normalized_id.get(_normalize_id(candidate), ())) == 1:
                return next(iter(ids))
        return None


def build_best_index(
    rows: list[Record], titles: Sequence[str], structures: list[Record]
) -> TableIndex | None:
    """Index `rows` by the column of `titles` that matches the most `structures`. None if none matches."""
    sample = structures[:: 1 + len(structures) // 5000]
    candidate_ids = {_normalize_id(id) for structure in sample for id in _list_candidate_ids(structure, "")}
    names_by_level = _collect_directory_names(sample)
    scores = {}
    levels = {}
    has_complete_match = False
    for title in sorted(titles, key=score_id_title, reverse=True):
        title_score = score_id_title(title)
        if has_complete_match and not title_score:
            break
        texts = [row.get_text(title) for row in rows]
        # A column of charges or folds also matches files named 1.xyz and 2.xyz, so require more evidence.
        is_unlikely_id = len(titles) > 1 and not title_score
        if is_unlikely_id and len(set(texts)) < 0.9 * len(texts):
            continue
        row_ids = set(map(_normalize_id, set(texts))) - {""}
        levels[title] = max(names_by_level, key=lambda level: len(names_by_level[level] & row_ids))
        structure_ids = candidate_ids | names_by_level[levels[title]]
        if title_score and sample and title in sample[0].fields:
            structure_ids |= {_normalize_id(structure.get_text(title)) for structure in sample}
        match_count = len(structure_ids & row_ids)
        threshold = min(len(rows), len(sample)) / 2 if is_unlikely_id and texts[0].isdigit() else 0
        if match_count > threshold:
            scores[title] = match_count * (2 if title_score else 1), title_score
            has_complete_match |= title_score > 0 and match_count >= min(len(rows), len(sample))
    if not scores:
        return None
    best_title = max(scores, key=scores.__getitem__)
    return TableIndex(rows, best_title, levels[best_title])


def _collect_directory_names(structures: list[Record]) -> dict[int, set[str]]:
    """Return the normalized directory names at each level that can tell `structures` apart, innermost first."""
    by_directory = {
        structure.file.rpartition("/")[0]: structure for structure in structures if structure.stem
    }
    depth = max((structure.file.count("/") for structure in by_directory.values()), default=0)
    names_by_level = {
        level: {_normalize_id(_get_directory_name(structure, level)) for structure in by_directory.values()}
        for level in (-1, *range(-2, -depth - 1, -1), *range(depth))
    }
    return {
        level: names
        for level, names in names_by_level.items()
        if level == -1 or len(names) > 1 or len(structures) == 1
    }


def merge_records(structure: Record, row: Record) -> Record:
    """Return `structure` with the location and fields of `row`. Its own fields only fill blank cells."""
    fields = dict(row.fields)
    fields.update({title: value for title, value in structure.fields.items() if is_blank(fields.get(title))})
    error = row.error or (structure.error and f"{structure.location}: {structure.error}")
    notes = structure.notes + row.notes
    return replace(structure, file=row.file, row=row.row, fields=fields, notes=notes, error=error)


def join_by_id(
    chunks: Iterable[list[Record]], indexes: list[TableIndex], in_table_order: bool
) -> Iterator[list[Record]]:
    """Yield each chunk of structures merged with their table rows, and finally the unmatched rows.

    With `in_table_order`, yield instead a single list of all records, in the order of the table rows.
    """
    for position, row in enumerate(row for index in indexes for row in index.rows):
        row.position = position
    matched_ids: set[TableId] = set()
    final_chunk: list[Record] = []
    for chunk in chunks:
        ids = [[index.find_id(structure) for index in indexes] for structure in chunk]
        _reject_id_collisions(chunk, ids, matched_ids)
        joined = [row for pair in zip(chunk, ids, strict=True) for row in _join_structure(*pair, indexes)]
        if in_table_order:
            final_chunk += joined
        else:
            yield joined
    for table_number, index in enumerate(indexes):
        for row in index.rows:
            row.name = row.get_text(index.column)
            if (table_number, row.name) in matched_ids:
                continue
            if row.content:
                row.notes.append("no structure has this id, so the row's SMILES is used")
            elif row.name:
                row.error = row.error or "no structure has this id"
            else:
                row.error = row.error or f"the id in {quote_value(index.column)} is missing"
            final_chunk.append(row.parse())
    if final_chunk:
        yield sorted(final_chunk, key=lambda record: record.position)


def _reject_id_collisions(
    chunk: list[Record], ids: list[list[str | None]], matched_ids: set[TableId]
) -> None:
    """Set `error` on structures that match the same id, and add the chunk's ids to `matched_ids`.

    `ids[i][j]` is the id of `chunk[i]` in table j. If the colliding structures have equal graphs, and no
    earlier chunk matched the id, the first of them is kept.
    """
    structures_by_id: dict[TableId, list[Record]] = defaultdict(list)
    for structure, structure_ids in zip(chunk, ids, strict=True):
        for table_number, row_id in enumerate(structure_ids):
            if row_id is not None:
                structures_by_id[table_number, row_id].append(structure)
    for table_id, structures in structures_by_id.items():
        is_new = table_id not in matched_ids
        if len(structures) == 1 and is_new:
            continue
        molecules = [structure.molecule for structure in structures if structure.molecule]
        are_all_parsed = len(molecules) == len(structures)
        keep_first = is_new and are_all_parsed and len(set(compute_graph_hashes(molecules))) == 1
        locations = format_list([structure.location for structure in structures])
        outcome = "only the first is used" if keep_first else "it is unclear which one the row means"
        error = f"the id {quote_value(table_id[1])} matches more than one structure ({locations}); {outcome}"
        for structure in structures[1:] if keep_first else structures:
            structure.error = error
    matched_ids.update(structures_by_id)


def _join_structure(structure: Record, ids: list[str | None], indexes: list[TableIndex]) -> list[Record]:
    """Return one record per matching row of the first table that matches. Later tables add columns."""
    matches = [(id, index.rows_by_id[id]) for id, index in zip(ids, indexes, strict=True) if id is not None]
    if not matches:
        table_names = format_list([index.rows[0].file for index in indexes])
        structure.error = structure.error or f"no row of {table_names} has this structure's id"
        structure.position = sum(len(index.rows) for index in indexes)  # sorts after all table rows
        return [structure]
    (row_id, rows), *other_matches = matches
    records = []
    for row in rows:
        record = merge_records(structure, row)
        record.name = row_id
        record.position = row.position
        if len(rows) > 1:
            record.notes.append(f"the id appears in {len(rows)} rows, which all get the same structure")
        for _, other_rows in other_matches:
            _add_columns(record, other_rows)
        records.append(record)
    return records


def _add_columns(record: Record, rows: list[Record]) -> None:
    """Copy the fields of `rows` into `record`. A conflicting value gets its own column and a warning."""
    for row in rows:
        record.error = record.error or (row.error and f"{row.location}: {row.error}")
        for title, value in row.fields.items():
            if is_blank(record.fields.get(title)):
                record.fields[title] = value
            elif cell_to_text(value) not in ("", record.get_text(title)) and not score_id_title(title):
                record.fields[f"{title} ({row.file})"] = value
                record.notes.append(
                    f"{row.location} gives another {quote_value(title)}: {quote_value(value)}"
                )
