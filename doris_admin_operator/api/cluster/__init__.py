"""The two kinds of cluster, and the node groups that both are read into."""
