"""Go. `board` keeps the chains, `laws` says what may be played, and `game` ties them together."""
