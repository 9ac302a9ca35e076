"""The Go Text Protocol, version 2: Playout as an engine, and other engines as its opponents."""
