"""Original values in, coded fields out. The originals are never changed."""

from linkage_core.cleaning.fields import Field, clean_field

__all__ = ["Field", "clean_field"]
