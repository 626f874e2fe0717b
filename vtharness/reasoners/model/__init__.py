"""A language model as the reasoner, reached by an API or playing from outside."""
