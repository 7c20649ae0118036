"""Statistics, tables, plots and reports, from run folders."""
