"""Where bulk files are kept, which of them are in use, and how they are erased."""
