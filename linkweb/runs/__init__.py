"""The first fit of a project, and the model and links of each round."""
