"""Every format that outlives a run or that a program reads. No name in one comes from a name in the code."""
