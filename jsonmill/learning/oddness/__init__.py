"""How odd a document is among others, with no labels. Several kinds of evidence add up."""
