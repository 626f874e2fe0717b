"""Studies for any agent, over the Model Context Protocol."""
