"""Works out how a run failed. `_analysis.explain` gathers the facts, and `_words` prints them."""
