"""One entity at a time: its records, why they are together, and splitting or merging it."""
