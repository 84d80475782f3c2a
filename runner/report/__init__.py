"""Reports: runs are read, grouped into settings, summarised, drawn and written as a page."""
