"""One description of a page, and its renderings for the terminal and for GitHub."""
