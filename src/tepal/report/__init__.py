"""The HTML report and its plots.

Each plot is described once, as plain data (`charts`). `svg` draws it for the page, which is quick
and leaves fonts to the browser, and `figures` draws it with Matplotlib.
"""
