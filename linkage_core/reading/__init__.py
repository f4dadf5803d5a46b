"""Files in, datasets of text values out."""

from linkage_core.reading.dataset import Dataset, Source, read_dataset, read_datasets, read_table

__all__ = ["Dataset", "Source", "read_dataset", "read_datasets", "read_table"]
