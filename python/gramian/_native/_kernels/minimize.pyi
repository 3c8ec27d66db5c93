# The linear algebra of descent methods.
