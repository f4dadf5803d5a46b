"""The groups of records that the links make, under ids that last."""
