"""One offline HTML page for one or more pinballs. docs/report.md is the manual.

`_observation` replays a pinball and keeps what it sees. Each of `_sections` turns that into plain
data, which the script of the same name in `assets/` draws. `_page` puts it all into one file.
"""
