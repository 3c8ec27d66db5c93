"""What the tests share: sizes, matrices, measures of accuracy and exact references."""
