"""Write Splink's own output for the generated people in this folder.

Run it here, in an environment that has splink 5. Neither the product nor its tests need Splink.
"""

import duckdb
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

JOBS = {
    "dedupe_only": ["register"],
    "link_only": ["register", "census"],
    "link_and_dedupe": ["register", "census", "clinic"],
}

for link_type, names in JOBS.items():
    database = duckdb.connect()
    for name in names:
        database.execute(f"create table {name} as from read_csv('{name}.csv', all_varchar = true)")
    api = DuckDBAPI(database)
    settings = SettingsCreator(
        link_type=link_type,
        probability_two_random_records_match=0.01,
        blocking_rules_to_generate_predictions=[block_on("surname"), block_on("birth_date")],
        comparisons=[
            *(cl.NameComparison(column) for column in ("given_name", "surname")),
            cl.LevenshteinAtThresholds("birth_date", [1]),
        ],
        retain_matching_columns=link_type == "dedupe_only",
    )
    linker = Linker([api.register(x, dataset_display_name=x) for x in names], settings, "ERROR")
    pairs = linker.inference.predict()
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, 0.5)
    for name, table in (("predict", pairs), ("clusters", clusters)):
        database.table(table.physical_name).order("all").write_csv(f"{link_type}_{name}.csv")
