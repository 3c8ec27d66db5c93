# Low-rank models of tables with mixed columns.
