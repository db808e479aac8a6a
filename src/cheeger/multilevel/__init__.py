"""The search for communities: modularity, its consensus over several runs, and the tree of merges around it."""
